"""A sentence's Viterbi trellis as a terminal table or a figure."""

import math
from itertools import batched, product
from typing import Any

from rich.table import Table
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.colors import LinearSegmentedColormap
lazy from matplotlib.patches import FancyBboxPatch

from postagger.errors import InputError, escape_control_characters
from postagger.reports.figures import ACCENT, FAINT, HIGHLIGHT, INK, open_figure
from postagger.reports.terminal import create_plain_text, create_table, print_report
from postagger.storage.paths import PathLike
from postagger.tagging.explanation import Candidate, TrellisColumn

type Point = tuple[float, float]

MAX_DRAWN_TOKENS = 60
_MAX_LISTED_CANDIDATES = 6
_MAX_DRAWN_CANDIDATES = 4
_MAX_DRAWN_WORD_LENGTH = 24
_MAX_DRAWN_TRANSITIONS = 400  # between two columns; more would merge into a solid area
_WORDS_PER_TABLE = 8
_GRID_NODE_WIDTH = 0.44  # as a fraction of the distance between columns


def show_trellis(sentences: list[list[TrellisColumn]]) -> None:
    """Print the result of `explain`."""
    if not sentences:
        return
    if sentences[0][0].is_full:
        blocks = [*batched(columns, _WORDS_PER_TABLE, strict=False) for columns in sentences]
        print_report(
            *map(_create_score_matrix, blocks),
            "Each cell is the natural log score of the best path to it. * marks the Viterbi path.",
        )
    else:
        print_report(
            *map(_create_candidate_table, sentences),
            "* marks the Viterbi path. Scores are natural logarithms.",
        )


def _create_score_matrix(columns: tuple[TrellisColumn, ...]) -> Table:
    rows = [
        [row[0].name, *(_format_marked_score(candidate) for candidate in row)]
        for row in zip(*(column.candidates for column in columns), strict=True)
    ]
    return create_table(["Tag", *(f"{column.word} " for column in columns)], rows)


def _format_marked_score(candidate: Candidate) -> object:
    if candidate.is_chosen:
        return create_plain_text(f"* {candidate.path_score:.2f}", "bold")
    return f"{candidate.path_score:.2f}"


def _create_candidate_table(columns: list[TrellisColumn]) -> Table:
    rows = []
    for position, column in enumerate(columns):
        for rank, index in enumerate(_rank_candidates(column)[:_MAX_LISTED_CANDIDATES]):
            candidate = column.candidates[index]
            if candidate.previous is not None:
                predecessor = columns[position - 1].candidates[candidate.previous].name
            else:
                predecessor = "-" if position else "(start)"
            cells = [
                "" if rank else column.word,
                ("* " if candidate.is_chosen else "  ") + candidate.name,
                predecessor,
                f"{candidate.word_score:.2f}",
                f"{candidate.path_score:.2f}",
                f"{candidate.probability:.4f}",
            ]
            style = "bold" if candidate.is_chosen else "dim"
            rows.append([create_plain_text(cell, style) for cell in cells])
    headers = ["Word", "  Candidate", "Best after", "Word score", "Path score", "Probability"]
    return create_table(headers, rows, left_column_count=3)


def _rank_candidates(column: TrellisColumn) -> list[int]:
    """Return the candidates' indices: the chosen one, then by descending probability."""
    keys = [(not candidate.is_chosen, -candidate.probability) for candidate in column.candidates]
    return sorted(range(len(keys)), key=keys.__getitem__)


def draw_trellis(sentences: list[list[TrellisColumn]], path: PathLike) -> None:
    """Save the result of `explain` as an image, with one column of nodes per word."""
    columns = [*sentence for sentence in sentences]
    if not 0 < len(columns) <= MAX_DRAWN_TOKENS:
        raise InputError(
            f"a trellis figure takes 1 to {MAX_DRAWN_TOKENS} tokens, not {len(columns)}"
        )
    is_full = columns[0].is_full
    rows = list(map(_assign_rows, columns))
    row_count = max(map(len, rows))
    words = [_format_word(column.word) for column in columns]
    names = [_format_word(candidate.name) for column in columns for candidate in column.candidates]
    character_count = max(map(len, words if is_full else words + names))
    width = len(columns) * max(1.8, 0.16 * character_count + 0.4) + 1.2 * is_full
    row_height = 0.42 if is_full and row_count > 8 else 0.95
    header_height = 0.75 / row_height  # in rows

    with open_figure(
        path, (max(11.0 if is_full else 9.0, width), 1.3 + row_height * row_count)
    ) as figure:
        axes = figure.subplots()
        axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(row_count - 0.5, -0.5 - header_height))
        axes.spines[:].set_visible(False)
        axes.set_xticks([])
        axes.set_yticks(range(row_count * is_full), names[: row_count * is_full], size=15)
        axes.tick_params(length=0)
        _draw_edges(axes, columns, rows, _list_sentence_starts(sentences))
        for x, column in enumerate(columns):
            y = -0.5 - header_height / 2
            axes.text(x, y, words[x], ha="center", va="center", size=20, weight="bold")
            for index, y in rows[x].items():
                if is_full:
                    _draw_grid_node(
                        axes, (x, y), column.candidates[index], min(0.76, 0.5 / row_height)
                    )
                else:
                    _draw_candidate_node(axes, (x, y), column.candidates[index])
        content = "log score of the best path to it; shade: posterior probability"
        if not is_full:
            content = "posterior probability, log score of the best path to it"
        legend = f"Node: {content}.\nDark lines: backpointers. Orange line: the Viterbi path."
        figure.supxlabel(legend, size=13)


def _list_sentence_starts(sentences: list[list[TrellisColumn]]) -> list[bool]:
    return [position == 0 for sentence in sentences for position in range(len(sentence))]


def _assign_rows(column: TrellisColumn) -> dict[int, int]:
    """Map the index of each candidate that is drawn to its row in the figure."""
    indices = list(range(len(column.candidates)))
    if not column.is_full:
        indices = _rank_candidates(column)[:_MAX_DRAWN_CANDIDATES]
        indices.sort(key=lambda index: -column.candidates[index].word_score)
    return {index: row for row, index in enumerate(indices)}


def _format_word(word: str) -> str:
    word = escape_control_characters(word)
    return word if len(word) <= _MAX_DRAWN_WORD_LENGTH else word[: _MAX_DRAWN_WORD_LENGTH - 1] + "…"


def _draw_edges(
    axes: Axes, columns: list[TrellisColumn], rows: list[dict[int, int]], is_start: list[bool]
) -> None:
    transitions: list[tuple[Point, Point]] = []
    backpointers: list[tuple[Point, Point]] = []
    best_path: list[tuple[Point, Point]] = []
    inset = (
        _GRID_NODE_WIDTH / 2 if columns[0].is_full else 0.28
    )  # from a node's center to about its side
    for x in range(1, len(columns)):
        if is_start[x]:
            continue
        for (source, source_y), (target, y) in product(rows[x - 1].items(), rows[x].items()):
            edge = (x - 1 + inset, source_y), (x - inset, y)
            candidate = columns[x].candidates[target]
            if candidate.is_chosen and columns[x - 1].candidates[source].is_chosen:
                best_path.append(((x - 1, source_y), edge[0]))
                best_path += [edge, (edge[1], (x, y))]
            elif candidate.previous == source:
                backpointers += [((x - 1, source_y), edge[0]), edge, (edge[1], (x, y))]
            elif columns[x].is_full and len(rows[x]) ** 2 <= _MAX_DRAWN_TRANSITIONS:
                transitions.append(edge)
    for edges, color, width in (
        (transitions, "#e4e7eb", 0.5) if len(rows[0]) > 8 else (transitions, "#cbd2d9", 0.8),
        (backpointers, "#7b8794", 1.1),
        (best_path, HIGHLIGHT, 4),
    ):
        axes.add_collection(LineCollection(edges, colors=color, linewidths=width, capstyle="round"))


def _draw_candidate_node(axes: Axes, position: Point, candidate: Candidate) -> None:
    """Draw a box that fits the candidate's name, posterior and path score."""
    probability = f"{candidate.probability:.0%}" if candidate.probability >= 0.005 else "<1%"
    text = f"{_format_word(candidate.name)}\n{probability}, {_format_score(candidate)}"
    box = {"boxstyle": "round,pad=0.3", **_get_node_style(candidate)}
    axes.text(*position, text, ha="center", va="center", size=13, bbox=box, zorder=3)


def _draw_grid_node(axes: Axes, position: Point, candidate: Candidate, height: float) -> None:
    """Draw a box of fixed size, `height` rows high, with the candidate's path score."""
    corner = position[0] - _GRID_NODE_WIDTH / 2, position[1] - height / 2
    style = {"boxstyle": "round,pad=0,rounding_size=0.04", **_get_node_style(candidate)}
    size = _GRID_NODE_WIDTH, height
    axes.add_patch(FancyBboxPatch(corner, *size, mutation_aspect=6 * height, zorder=3, **style))
    color = INK if math.isfinite(candidate.path_score) else FAINT
    axes.text(*position, _format_score(candidate), ha="center", va="center", color=color, size=14)


def _get_node_style(candidate: Candidate) -> dict[str, Any]:
    colormap = LinearSegmentedColormap.from_list("posterior", ["white", ACCENT])
    return {
        "facecolor": colormap(0.45 * candidate.probability),
        "edgecolor": HIGHLIGHT if candidate.is_chosen else FAINT,
        "linewidth": 2.5 if candidate.is_chosen else 1.0,
    }


def _format_score(candidate: Candidate) -> str:
    return f"{candidate.path_score:.1f}".replace("inf", "∞").replace("-", "−")
