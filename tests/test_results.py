from speechseq.live.events import Commit
from speechseq.results import Segment, TimedText, Turn, Word


def test_nothing_is_said_of_speakers_where_none_were_asked_for():
    word = Word("hello", 0.0, 0.5, 0.9)
    plain = {"word": "hello", "start": 0.0, "end": 0.5, "probability": 0.9}
    assert TimedText((Segment(0.0, 0.5, "hello", (word,)),)).to_dict() == {
        "text": "hello",
        "language": "en",
        "segments": [{"start": 0.0, "end": 0.5, "text": "hello", "words": [plain]}],
    }
    assert Commit(1.0, (word,)).to_dict() == {"type": "commit", "at": 1.0, "words": [plain], "utterance": 1}


def test_json_holds_speakers_overlap_and_turns():
    words = (Word("well", 0.0, 0.2, 0.9, "Ana"), Word("yes", 0.2, 0.5, 0.9, "Ana", overlap=True))
    turns = (Turn(0.0, 0.5, "Ana"), Turn(0.3, 0.6, "Speaker 1"))
    result = TimedText((Segment(0.0, 0.5, "well yes", words, speaker="Ana"),), turns=turns).to_dict()
    [segment] = result["segments"]
    assert (segment["speaker"], segment["overlap"]) == ("Ana", True)
    assert [(word["speaker"], word["overlap"]) for word in segment["words"]] == [
        ("Ana", False),
        ("Ana", True),
    ]
    assert result["turns"][1] == {"start": 0.3, "end": 0.6, "speaker": "Speaker 1"}
