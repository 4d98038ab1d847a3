"""What doctor makes of the text of `lspci -vv`."""

from pathlib import Path

import pytest
from servers import Server

from harness import assert_refused, document, xferbench

GPU = "41:00.0 3D controller: NVIDIA Corporation Device 2330 (rev a1)\n"
LINK = "\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16, ASPM L1\n\t\tLnkSta:\tSpeed 32GT/s (ok), Width x8 (downgraded)\n"


def judged(text):
    Path("pasted.txt").write_text(text)
    return document("doctor", "--lspci-dump", "pasted.txt")


def link_findings(text):
    return [one for one in judged(text)["findings"] if one["check"] == "pcie_link"]


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text,
        lambda text: "$ sudo lspci -vv\n" + text.replace("\t", "\xa0 ").replace("\n", "\r\n") + "$ ",
        lambda text: "> " + text.replace("\n", "\n> "),
        lambda text: text.replace("3D controller: NVIDIA Corporation Device 2330", "0302: 10de:2330"),
        lambda text: text.replace("3D controller:", "3D controller [0302]:"),
        lambda text: text + text,
        lambda text: text.replace("Lnk", "\x1b[01;31m\x1b[KLnk\x1b[m\x1b[K"),
    ],
    ids=["clean", "from a browser", "quoted", "-n", "-nn", "twice", "coloured"],
)
def test_the_text_says_what_the_bytes_say(paste):
    server = Server()
    server.gpus[0].current, server.gpus[1].current = (1, 16), (1, 8)
    server.gpus[3].parent.parent.current = (5, 4)
    server.gpus[4].parent.acs, server.nics[5].parent.acs = 0x04, 0x08
    report = judged(paste(server.text()))
    assert report == judged(server.dump())
    assert len([one for one in report["findings"] if one["severity"] == "warning"]) == 5


def test_without_root_the_links_are_unknown_and_it_says_why():
    (finding,) = link_findings(GPU + "\tCapabilities: <access denied>\n\tKernel driver in use: nvidia\n")
    assert finding["severity"] == "unknown" and "without root" in finding["message"]


@pytest.mark.parametrize("title", [GPU, "$ sudo lspci -vvs 41:00.0 | grep Lnk\n"])
def test_one_function_alone_cannot_tell_a_narrow_slot_from_lost_lanes(title):
    (finding,) = link_findings(title + LINK)
    assert (finding["subject"], finding["severity"]) == ("0000:41:00.0", "unknown")
    assert "Gen5 x8" in finding["message"] and "Gen5 x16" in finding["message"]


@pytest.mark.parametrize(
    ("text", "phrase"), [(GPU + LINK + LINK, "line 4"), (LINK, "no dump"), (GPU, "no dump")]
)
def test_links_without_their_function_are_refused(text, phrase):
    Path("pasted.txt").write_text(text)
    assert_refused(xferbench("doctor", "--lspci-dump", "pasted.txt", status=2), phrase)
