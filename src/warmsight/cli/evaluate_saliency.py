"""warmsight evaluate-saliency: score saliency maps against masks."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from warmsight.cli.evaluate import AsJson, DatasetPath, Images, Person, Split


def command(
    dataset: DatasetPath,
    maps: Annotated[Path, Argument(metavar="MAPS", help="A folder of maps, each named as its frame.")],
    split: Split = None,
    as_json: AsJson = False,
    person: Person = None,
    images: Images = None,
) -> None:
    """Score saliency maps against person masks: maximum F-measure and MAE."""
    from warmsight.evaluation import evaluate_saliency
    from warmsight.reports.tables import saliency_table

    scores = evaluate_saliency(dataset, maps, split=split, person=person, images=images)
    print(json.dumps(scores.as_dict()) if as_json else saliency_table({maps.resolve().name: scores}))
