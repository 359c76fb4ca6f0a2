"""Flags that several subcommands share. None leaves a setting to the environment."""

from typing import Annotated

from typer import Argument, Option

Model = Annotated[
    list[str] | None,
    Option(help="A hub name, a folder, or a chat model as NAME@URL. May be repeated."),
]
EscalateTo = Annotated[
    str | None, Option(metavar="MODEL", help="A larger model, for the doubtful sentences.")
]
EscalateBelow = Annotated[
    float | None, Option(help="The confidence under which a sentence is escalated: 85.")
]
Languages = Annotated[str | None, Option(help="Serve every pair among these, such as en,de,zh.")]
Catalogue = Annotated[
    str | None, Option(help="Where models come from, best first: opus, firefox or both.")
]
Device = Annotated[str | None, Option(help="auto, cpu or cuda.")]
Precision = Annotated[str | None, Option(help="auto, int8, float32, bfloat16 or float16.")]
BeamSize = Annotated[int | None, Option(help="Beams, 1 to 8. More is better and slower.")]
Data = Annotated[
    list[str],
    Argument(help="A tmx, po, mo, xlf, tsv or csv file, a folder of them, or SOURCE=TARGET."),
]
