"""The English names of the labels that CCKS files give in Chinese."""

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
