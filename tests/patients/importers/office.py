"""Word, OpenDocument and RTF files from fragments of their markup."""

from tests.patients.samples import archive

_OFFICE = "http://schemas.openxmlformats.org"
_WORD = " ".join(
    f'xmlns:{prefix}="{_OFFICE}/{prefix}"' for prefix in ("w", "w14", "m", "mc", "r", "wp", "a", "v", "o", "c")
)
_OPEN = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [
        *((each, each) for each in ("office", "text", "table", "style", "draw", "form", "field", "fo", "xlink")),
        ("svg", "svg-compatible"),
    ]
)


def docx(body, targets=None, files=None, **parts):
    relations = "".join(f'<Relationship Id="{key}" Target="{name}"/>' for key, name in (targets or {}).items())
    members = {f"word/{name}.xml": f"<w:{name} {_WORD}>{xml}</w:{name}>" for name, xml in parts.items()}
    return archive(
        {
            "[Content_Types].xml": "<Types/>",
            "word/document.xml": f"<w:document {_WORD}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": f"<Relationships>{relations}</Relationships>",
            **members,
            **(files or {}),
        }
    )


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def line(*runs, look=""):
    return f"<w:p><w:pPr>{look}</w:pPr>{''.join(each if each.startswith('<') else run(each) for each in runs)}</w:p>"


def odt(body, styles="", pages="", files=None):
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:text>{body}</office:text></office:body>"
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"<office:document {_OPEN}>{content}</office:document>",
            "styles.xml": f"<office:all {_OPEN}><office:master-styles>{pages}</office:master-styles></office:all>",
            **(files or {}),
        }
    )


def rtf(body):
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}{\f2\fcharset2 Wingdings;}{\f3\fcharset204 Arial;}"
    return r"{\rtf1\ansi\deff0" + fonts + r"{\f4\fcharset2 Ticks;}}{\colortbl;\red255\green255\blue255;}" + body + "}"
