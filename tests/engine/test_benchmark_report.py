from benchmarks.speed.report import table

ABOUT = {"model": "m.gguf", "recipe": "stem", "tokens": 6000, "prompts": 42, "machine": "a machine"}
OURS = {"seconds": 10, "read": 7, "scoring": 3, "first": 8, "settings": ""}
BOTH = {"llama-server, a setting": {"read": 1}, "create_chat_completion, a setting": {"read": 1}}


def rows(*rounds, trials=BOTH, **results):
    every = [{"peers": {}, **each} for each in rounds]
    lines = table({"about": ABOUT, "not_measured": {}, "trials": trials, "rounds": every, **results}).splitlines()
    return [line.strip("| ").split(" | ")[2:] for line in lines if line.startswith("|")][2:]


def against(*seconds):
    return {"ours": OURS, "peers": {f"peer {n}": {"seconds": each, "read": each / 2} for n, each in enumerate(seconds)}}


def test_we_are_held_to_the_fastest_peer_in_the_median_round():
    (found, met), first = rows(against(30, 12, 40), against(14), against(20))
    assert (found, met) == ("1.40 (1.20–2.00) times: 10.0 s against 14.0 s", "NO")
    assert first == ["1.14 (0.80–1.33) times: 8.0 s against 7.0 s", "yes"]


def test_the_goal_is_not_called_met_while_a_peer_is_missing():
    assert rows(against(20), trials={"create_chat_completion, a setting": {"read": 1}})[0][1] == "–"


def test_one_slow_question_misses_the_goal():
    ours = OURS | {"later": {"CQ2": 0.1, "CQ3": 0.1, "CQ4": 1}, "free": {"When?": 0.2}}
    assert [met for _, met in rows({"ours": ours})] == ["NO", "yes"]


def test_fewer_right_answers_count_as_worse_once_that_is_shown():
    truth = dict.fromkeys("abcdefgh", "Yes")

    def side(wrong):
        return {"seconds": 1, "tokens": 1, "answers": truth | dict.fromkeys(wrong, "No")}

    copied = {
        "truth": truth,
        "notes": 40,
        "share": 0.5,
        "ours": side("abcdef"),
        "peer": side(""),
        "whole": side("abcde"),
    }
    assert [met for _, met in rows({"copied": copied})] == ["NO", "NO", "yes"]


def test_a_scaled_figure_says_so():
    ((found, met),) = rows({"ours": OURS}, study={"seconds": 300, "timed": 3})
    assert (found.endswith("scaled from 3 of the 42 prompts"), met) == (True, "yes")


def test_memory_may_fill_its_budget_but_not_go_on_growing():
    filling = [min(500 + 20 * n, 760) for n in range(200)]
    leaking = [size + n for n, size in enumerate(filling)]
    verdicts = [rows(memory={"keep_mb": 256, "megabytes": sizes})[0][1] for sizes in (filling, leaking, filling[:8])]
    assert verdicts == ["yes", "NO", "–"]
