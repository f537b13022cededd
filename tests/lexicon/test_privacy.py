from spacy_cner.architectures.pretrained import table_keys
from spacy_cner.lexicon.building import shared_words
from spacy_cner.text.normalise import normalise


def kept(texts):
    """The words and the bigrams that would be stored, with each text in a group of its own."""
    notes = [(normalise(text), str(number)) for number, text in enumerate(texts)]
    keys = table_keys(notes, "bigrams").tolist()
    return set(shared_words(notes)), {chr(key >> 21) + chr(key % 2**21) for key in keys}


def test_names_that_many_notes_share_are_neither_words_nor_bigrams():
    note = "患者王建国家住石家庄市，由刘纪豪送来，子宫增大，口服阿莫西林。签名：缪澹漪\n缪澹漪查房"
    words, bigrams = kept([f"{note}{n}" for n in range(8)])
    assert {"患者", "增大", "口服", "子宫", "阿莫西林"} <= words
    assert words.isdisjoint({"王建国", "建国", "石家庄", "石家庄市"})
    assert {"患者", "子宫", "莫西"} <= bigrams
    assert bigrams.isdisjoint({"王建", "建国", "石家", "家庄", "刘纪", "纪豪", "缪澹", "澹漪"})


def test_notes_that_give_one_patients_name_count_once():
    words, bigrams = kept([f"姓名：游向东性别：男 职业：飞行员 第{n}次入院" for n in range(8)])
    assert not words and not bigrams
    names = ["游向东", "游向西", "张某某", "张某某", "张某某"]
    words, bigrams = kept([f"姓名：{name} 职业：飞行员" for name in names])
    assert "飞行员" in words and "飞行" in bigrams and "游向" not in bigrams
    assert "飞行员" in kept([f"姓名：保密 职业：飞行员{'。' * n}" for n in range(60)])[0]
