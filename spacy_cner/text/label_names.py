"""The English names of the labels that CCKS files give in Chinese, and that CMeEE abbreviates."""

CCKS_LABELS = {
    "疾病和诊断": "DISEASE",
    "影像检查": "IMAGING",
    "实验室检验": "LAB",
    "手术": "OPERATION",
    "药物": "DRUG",
    "解剖部位": "ANATOMY",
    "症状和体征": "SYMPTOM",
    "检查和检验": "EXAM",
    "治疗": "TREATMENT",
    "身体部位": "ANATOMY",
}
_CMEEE_LABELS = {
    "dis": "DISEASE",
    "sym": "SYMPTOM",
    "bod": "ANATOMY",
    "dru": "DRUG",
    "ite": "LAB",
    "pro": "OPERATION",
}


def usual_name(label: str) -> str:
    """Return the name under which the rules know a label. For most, that is the label itself."""
    return _CMEEE_LABELS.get(label, label)
