"""What report.html needs to draw the molecular families: their links, and a position for each compound."""

from typing import Any

import networkx as nx
import numpy as np

from mkl_sop.results.tables import ResultTables, records


def family_layout(results: ResultTables) -> dict[str, Any]:
    """Return the families' `links`, and the `places` (x, y) at which their compounds are drawn.

    A compound is known by the row number of its main feature. Each family is laid out in a square of its own,
    from 0 to 1.
    """
    place_of = {name: place for place, name in enumerate(results.features["feature_id"])}
    links = [
        [first, second, link["similarity"], link["peaks"], link["difference"]]
        for link in records(results.family_links)
        # Each link has a row for both ends, and a very large study has more features than the page.
        if (first := place_of[link["feature_id"]]) > (second := place_of.get(link["relative_id"], first))
    ]
    graph: nx.Graph[int] = nx.Graph([(link[0], link[1]) for link in links])
    places: dict[int, list[float]] = {}
    for family in map(sorted, nx.connected_components(graph)):
        found = nx.kamada_kawai_layout(graph.subgraph(family))
        points = np.array([found[place] for place in family])
        # The longest side goes across the page.
        points = points @ np.linalg.svd(points - points.mean(axis=0))[2].T
        spans = np.ptp(points, axis=0)
        centred = (points - points.min(axis=0) - spans / 2) / spans.clip(min=spans.max() / 2)
        places |= dict(zip(family, (centred + 0.5).round(3).tolist(), strict=True))
    return {"links": links, "places": places}
