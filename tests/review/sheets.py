"""A tumour's form, read and sent as a browser would."""

from html.parser import HTMLParser

from patients.audit import SYSTEM
from qa.answers import sets


def question(title, **more):
    wordings = [f"What is the {title}?", f"Which {title} is it?"]
    return {
        "title": title,
        "wordings": wordings,
        "guidance": f"Take the latest {title}.",
        "options": ["Unknown"],
    } | more


EVERY_TYPE = {
    "KIND": question("kind", options=["In situ", "Invasive", "Unknown"]),
    "T": question("class", type="code", options=[*(f"T{n}{s}" for n in "1234" for s in "abc"), "Unknown"]),
    "SIZE": question("size", type="number", range=[0, 200], unit="mm", not_when={"KIND": ["In situ"]}),
    "NODES": question("count of nodes", type="ratio", range=[0, 20], not_when={"SIZE": ["< 2"]}),
    "PSA": question("PSA", type="number", range=[0, 1000], decimals=1),
    "DAY": question("day", type="date"),
    "NOTE": question("remark", type="text"),
    "DRUGS": question("drugs", type="list"),
}


def set_of_every_type():
    sets.save_set(SYSTEM, "every", {"title": "Every type", "questions": EVERY_TYPE})
    return {"question_set": "every", "keys": ()}


class Form(HTMLParser):
    def __init__(self, client, response):
        super().__init__()
        self.client, self.response, self.text = client, response, response.text
        self.address, self.fields, self.keys = response.request["PATH_INFO"], {}, []
        self._disabled = False
        self.feed(self.text.partition('<form id="work"')[2].partition("</form>")[0])

    @classmethod
    def at(cls, client, address):
        return cls(client, client.get(address, follow=True))

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        if "data-row" in named:
            self.keys.append(named["data-row"])
            self._disabled = False
        self._disabled |= "disabled" in named
        if tag == "input" and not self._disabled and (named["type"] in ("text", "hidden") or "checked" in named):
            self.fields[named["name"]] = named.get("value", "on")

    def value(self, key):
        return self.fields.get(f"typed-{key}") or self.fields.get(f"value-{key}", "")

    def filled(self, answers):
        """A name in capitals is a question's key, and any other a field's."""
        names = {key: f"typed-{key}" if f"typed-{key}" in self.fields else f"value-{key}" for key in self.keys}
        return self.fields | {names.get(name, name): value for name, value in answers.items()}

    def save(self, **answers):
        return Form(self.client, self.client.post(self.address, self.filled(answers), follow=True))

    def draft(self, **answers):
        return self.client.post(f"{self.address}draft/", self.filled(answers))
