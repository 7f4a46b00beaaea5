from benchmarks.speed.report import table

ABOUT = {"model": "m.gguf", "recipe": "stem", "tokens": 6000, "prompts": 42, "machine": "a machine"}
OURS = {"seconds": 10, "read": 7, "scoring": 3, "settings": ""}


def rows(**results):
    lines = table({"about": ABOUT, "not_measured": {}, **results}).splitlines()
    return [line.strip("| ").split(" | ")[2:] for line in lines if line.startswith("|")][2:]


def tries(*seconds):
    return {f"setting {n}": {"seconds": each, "read": each / 2} for n, each in enumerate(seconds)}


def test_we_are_held_to_the_best_setting_of_the_faster_peer():
    ((found, met),) = rows(**{"ours": OURS, "llama-server": tries(30, 20), "create_chat_completion": tries(40, 12)})
    assert (found[:10], met) == ("1.20 times", "NO")


def test_the_goal_is_not_called_met_while_a_peer_is_missing():
    assert rows(ours=OURS, create_chat_completion=tries(20))[0][1] == "–"


def test_a_scaled_figure_says_so():
    ((found, met),) = rows(ours=OURS, study={"seconds": 300, "timed": 3})
    assert (found.endswith("scaled from 3 of the 42 prompts"), met) == (True, "yes")


def test_memory_may_fill_its_budget_but_not_go_on_growing():
    filling = [min(500 + 20 * n, 760) for n in range(200)]
    leaking = [size + n for n, size in enumerate(filling)]
    verdicts = [rows(memory={"keep_mb": 256, "megabytes": sizes})[0][1] for sizes in (filling, leaking, filling[:8])]
    assert verdicts == ["yes", "NO", "–"]
