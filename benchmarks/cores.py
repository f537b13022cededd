"""Each way of using two cores, against two independent processes. Linux, two idle cores.

    python benchmarks/cores.py MODEL NOTES.txt [--parts threads n_process annotate spark]

NOTES.txt has a note a line, and is repeated to reach each size. Rates are notes a second by the
clock. The independent processes have loaded the pipeline, and only run `nlp.pipe`.
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import torch

PARTS = ["threads", "n_process", "annotate", "spark"]
TARGET = 100_000_000 / 86_400  # Notes a second, for 100 million in a day.
WARM_UP = 100  # notes

load = cache(spacy.load)


def pipe(model: str, texts: list[str], threads: int = 1, n_process: int = 1) -> None:
    torch.set_num_threads(threads)
    sum(len(doc.ents) for doc in load(model).pipe(texts, n_process=n_process))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Cores:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        # Not at the top, since each child of `nlp.pipe` imports this file again.
        from archive import Bench

        self.options, self.bench = options, Bench(options, folder)
        self.texts = self.bench.texts(options.notes)
        self.pipe = partial(pipe, options.model)
        self.pipe(self.texts[:WARM_UP])
        self.one, self.two = self.independent()
        print(f"{options.notes:,} notes of {sum(map(len, self.texts)):,} characters")
        print(f"{'':44}{'a second':>9}{'of one':>8}{'of two':>8}")
        self.report("one process", self.one)
        self.report("two independent processes", self.two)

    def report(self, name: str, rate: float) -> None:
        print(f"{name:44}{rate:9,.0f}{rate / self.one:7.2f}x{rate / self.two:8.0%}")

    def best_rate(self, count: int, work: Callable[[], object]) -> float:
        return count / min(seconds(work) for _ in range(self.options.rounds))

    def independent(self) -> tuple[float, float]:
        """The rate of one process, and of two at once."""
        with ExitStack() as stack:
            context = multiprocessing.get_context("spawn")
            pools = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in range(2)]

            def run(*shares: list[str]) -> None:
                pairs = zip(pools, shares, strict=False)
                for job in [pool.submit(self.pipe, share) for pool, share in pairs]:
                    job.result()

            halves = self.texts[::2], self.texts[1::2]
            run(*(half[:WARM_UP] for half in halves))
            one = self.best_rate(len(halves[0]), partial(run, halves[0]))
            return one, self.best_rate(len(self.texts), partial(run, *halves))

    def threads(self) -> None:
        work = partial(self.pipe, self.texts, threads=2)
        self.report("nlp.pipe, two threads", self.best_rate(len(self.texts), work))

    def n_process(self) -> None:
        usual = multiprocessing.get_start_method()
        for method, name in ((usual, "first call"), (usual, "second call"), ("fork", "any call")):
            multiprocessing.set_start_method(method, force=True)
            took = seconds(partial(self.pipe, self.texts, n_process=2))
            self.report(f"n_process=2, {method}, {name}", len(self.texts) / took)

    def annotate(self) -> None:
        from spacy_cner.annotate.run import annotate_archive

        count, batches = self.options.archive_notes, []
        source, start = self.bench.source("parquet", count), time.perf_counter()
        annotate_archive(
            self.options.model,
            source,
            self.bench.folder / "out.parquet",
            processes=2,
            progress=lambda notes: batches.append((time.perf_counter(), notes)),
        )
        # Start-up is over when each worker has finished a batch.
        end, started, rest = time.perf_counter(), batches[1][0], sum(n for _, n in batches[2:])
        self.report_archive("annotate", count / (end - start), rest / (end - started))

    def spark(self) -> None:
        import pyspark

        from spacy_cner.annotate.spark import annotate_dataframe

        os.environ.update(
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_LOCAL_HOSTNAME="127.0.0.1",
            SPARK_HOME=str(Path(pyspark.__file__).parent),
            PYSPARK_PYTHON=sys.executable,
        )
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.master.rest.enabled": "false",
            "spark.sql.warehouse.dir": str(self.bench.folder),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": "2",
        }
        count, out = self.options.archive_notes, str(self.bench.folder / "spark")
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
        with builder.config(map=settings).getOrCreate() as spark:

            def job(size: int) -> Callable[[], None]:
                notes = spark.read.parquet(str(self.bench.source("parquet", size))).repartition(4)
                found = annotate_dataframe(notes, load(self.options.model)).drop("text")
                return partial(found.write.parquet, out, mode="overwrite")

            start, whole = seconds(lambda: job(count // 10)()), seconds(job(count))
            done = spark.read.parquet(out).where("ents is not null").count()
        self.report_archive("Spark", (done + count // 10) / (start + whole), done / whole)

    def report_archive(self, name: str, overall: float, steady: float) -> None:
        self.report(f"{name}, with its start-up", overall)
        self.report(f"{name}, once started", steady)
        print(f"  Estimate for 100 million notes in a day: {TARGET / steady * 2:,.1f} cores")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("model")
    add("file", type=Path, metavar="NOTES.txt")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--notes", type=int, default=4000)
    add("--archive-notes", type=int, default=12_000, help="for annotate and spark")
    add("--rounds", type=int, default=2, help="for independent processes and threads")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with TemporaryDirectory() as folder:
        cores = Cores(options, Path(folder))
        for part in options.parts:
            getattr(cores, part)()


if __name__ == "__main__":
    main()
