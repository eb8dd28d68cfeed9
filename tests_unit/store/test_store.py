"""Merging stores."""

import shutil

from listcount.store.store import Store


def test_stores_merge_the_same_way_in_either_order(tmp_path):
    for name, answer in (("a", 11), ("b", 12)):
        records = [{"prompt": name, "answer": answer}, {"prompt": "both", "answer": answer}]
        Store(tmp_path / name).model_store("v").add("answers", records)
    merged = []
    for order in ("ab", "ba"):
        for name in order:
            shutil.copytree(tmp_path / name, tmp_path / order, dirs_exist_ok=True)
        merged.append(Store(tmp_path / order).model_store("v").by_prompt("answers"))
    assert merged[0] == merged[1]
    assert set(merged[0]) == {"a", "b", "both"}
