"""`memory-course chat`."""

import io

from memory_course.cli import main


def test_it_resumes_shows_the_prompt_and_survives_bad_input(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def chat(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
        return main(["chat"]), *capsys.readouterr()

    assert chat("/prompt", "My name is Mira.", "\x1b[2J")[0] == 0
    status, out, err = chat("x" * 100_001, "What is my name?", "/prompt", "/facts", "/quit", "no")
    assert status == 1 and "limit is 100,000" in err
    assert "Resuming after 4 messages" in out and "name: Mira" in out and "\x1b" not in out
    assert "My name is Mira." in out.partition("What the model saw: 6 messages")[2]
