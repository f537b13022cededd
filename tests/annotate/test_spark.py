"""Real Spark, with two executor processes on loopback."""

import datetime
import os
import shutil
import sys
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest
import spacy

from spacy_cner.annotate.spark import annotate_dataframe
from spacy_cner.errors import CnerError

pyspark = pytest.importorskip("pyspark", reason="Spark tests need the spark extra")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark tests need Java", allow_module_level=True)

pytestmark = pytest.mark.slow

TEXTS = ["主诉：𬌗 腹痛\r\n无发热", "", "既往史：高血压病史，因胃癌行胃癌根治术，予奥沙利铂化疗。"]
NOTES = [(f"{number:04}", "，" * (number % 5) + TEXTS[number % 3]) for number in range(1200)]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    before = set(psutil.Process().children())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("SPARK_HOME", os.path.dirname(pyspark.__file__))  # noqa: PTH120
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.master.rest.enabled": "false",
            "spark.sql.warehouse.dir": str(folder),
            "spark.sql.execution.arrow.maxRecordsPerBatch": "550",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.cores.max": "2",
        }
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config(map=settings)
            .getOrCreate()
        )
        yield session
        session.stop()
    # The driver's JVM would otherwise stay until Python exits.
    for process in set(psutil.Process().children()) - before:
        with suppress(psutil.NoSuchProcess):
            if "java" in process.name():
                process.terminate()


def dataframe(spark, rows, schema, partitions=2):
    return spark.createDataFrame(spark.sparkContext.parallelize(rows, partitions), schema)


def test_same_entities_as_one_machine(spark, annotate, write_notes, model_path, tmp_path):
    annotate(write_notes(NOTES), "out.parquet", "--context", 2, model=model_path)
    shutil.copytree(model_path, tmp_path / "model")
    found = annotate_dataframe(
        dataframe(spark, NOTES, "id string, text string"), tmp_path / "model", context=2
    )
    shutil.rmtree(tmp_path / "model")  # Executors must not need the driver's files.
    rows = [row.asDict(recursive=True) for row in found.collect()]
    assert [(row["id"], row["text"], row["ents_error"]) for row in rows] == [
        (*note, None) for note in NOTES
    ]
    expected = pq.read_table("out.parquet").drop_columns("row").to_pylist()
    for ent in expected:
        ent["confidence"] = pytest.approx(ent["confidence"], abs=2e-4)
    assert expected
    assert [{"id": row["id"], **ent} for row in rows for ent in row["ents"]] == expected


def test_a_worker_loads_the_model_once(spark, ruler):
    def report(batches):
        import pyarrow as pa

        from spacy_cner.annotate.spark import _loaded

        list(batches)
        identity = str({digest: id(nlp) for digest, nlp in _loaded.items()})
        yield pa.record_batch(
            {"worker": [os.getpid()], "daemon": [os.getppid()], "models": [identity]}
        )

    found = annotate_dataframe(dataframe(spark, NOTES, "id string, text string", 8), ruler)
    rows = found.mapInArrow(report, "worker long, daemon long, models string").collect()
    assert len({row.daemon for row in rows}) == 2
    assert len({(row.worker, row.models) for row in rows}) == len({row.worker for row in rows}) < 8


def test_odd_notes_and_columns(spark, ruler):
    day = datetime.date(2020, 1, 2)
    notes = [None, "胃".encode() * 11, "腹痛".encode()[:-1], "胃".encode()]
    table = dataframe(spark, [(day, [1], note) for note in notes], "a date, b array<int>, c binary")
    table = table.selectExpr("a as `visit.day`", "b", "cast(c as string) as `病历`")
    found = annotate_dataframe(table, spacy.load(ruler), text="病历", output="实体", max_length=10)
    assert found.columns == ["visit.day", "b", "病历", "实体", "实体_error"]
    rows = found.drop("病历").collect()
    assert {(row[0], *row[1]) for row in rows} == {(day, 1)}
    assert [row[2] and row[2][0].label for row in rows] == [None, None, None, "ANATOMY"]
    causes = ["11 characters; the limit is 10", "holds bytes that are not valid in its encoding"]
    assert [row[3] for row in rows] == [None, *causes, None]


def test_details_codes_and_span_groups(spark, ruler, cli, tmp_path):
    nlp = spacy.load(ruler)
    nlp.get_pipe("entity_ruler").add_patterns([{"pattern": "CEA", "label": "LAB"}])
    nlp.add_pipe("cner_values")
    nlp.to_disk(tmp_path / "model")
    (tmp_path / "icd.csv").write_text("I10.900,高血压\n", "utf-8")
    cli("cner", "linker", tmp_path / "icd.csv", tmp_path / "icd")
    notes = spark.sql("select '高血压，CEA 5.2ng/ml' as text")
    found = annotate_dataframe(notes, tmp_path / "model", linkers=[tmp_path / "icd"])
    disease, test = found.selectExpr("inline(ents)").collect()
    assert (disease.code, disease.codes[0].name) == ("I10.900", "高血压")
    assert (test.value, test.unit) == (5.2, "ng/mL")
    (row,) = annotate_dataframe(notes, nlp, spans="values").collect()
    assert [span.label for span in row.ents] == ["RESULT"]


def test_inner_entities(spark):
    nlp = spacy.blank("zh")
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "cner", "annotate_ents": True})
    ruler.add_patterns([{"label": "A", "pattern": "胃癌"}, {"label": "B", "pattern": "胃"}])
    notes = spark.sql("select '胃癌' as text")
    (row,) = annotate_dataframe(notes, nlp).collect()
    assert [(ent.text, ent.inside) for ent in row.ents] == [("胃癌", None), ("胃", "胃癌")]
    (row,) = annotate_dataframe(notes, nlp, outermost=True).collect()
    assert [ent.text for ent in row.ents] == ["胃癌"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("'a' as note", "Columns found: 'note'"),
        ("1 as text", "holds int"),
        ("'a' as text, 1 as ents", "`output`"),
    ],
)
def test_mistakes_are_refused_on_the_driver(spark, ruler, columns, message):
    with pytest.raises(CnerError, match=message):
        annotate_dataframe(spark.sql(f"select {columns}"), ruler)
