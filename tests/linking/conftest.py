import pytest

DISEASES = """\
C16.900 胃恶性肿瘤
C16.301 胃窦恶性肿瘤
C20.x00 直肠恶性肿瘤
C73.x00 甲状腺恶性肿瘤
C78.700 肝继发性恶性肿瘤
C78.800 胃窦继发恶性肿瘤
D37.100 胃肿瘤
Z98.800 直肠术后
M81400/3 腺癌
E11.900 2型糖尿病
E11.201+N08.3* 2型糖尿病性肾病
I10.x00 高血压
I25.103 冠状动脉粥样硬化性心脏病
I48.x01 心房颤动[心房纤颤]
C81.900 霍奇金淋巴瘤
K80.200 胆囊结石，不伴胆囊炎
N20.000 肾结石
"""


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "疾病 编码.dat"
    path.write_text(DISEASES, "utf-8")
    return path


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
