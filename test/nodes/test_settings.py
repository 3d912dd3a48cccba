import json
from pathlib import Path

from vidrec_ros.nodes.node_settings import NODE_SETTINGS, declared, is_read_only

PAGE = Path(__file__).parents[2] / "docs" / "interfaces.md"


def parameter_table():
    owners = {}
    for node in NODE_SETTINGS:
        for _, field in declared(node).values():
            owners.setdefault(field, []).append(f"{node}\\*" if is_read_only(node, field.name) else node)
    lines = ["| Parameter | Nodes | Default | Values | Meaning |", "|---|---|---|---|---|"]
    for field, nodes in owners.items():
        about = field.metadata
        values = ", ".join(about["choices"]) or " to ".join(f"{limit:g}" for limit in about["limits"] or ())
        cells = [f"`{field.name}`", ", ".join(nodes), f"`{json.dumps(field.default)}`", values, about["description"]]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def test_the_docs_list_the_parameters_as_they_are_declared():
    table = parameter_table()
    assert PAGE.read_text().endswith(table), f"end {PAGE.name} with:\n{table}"
