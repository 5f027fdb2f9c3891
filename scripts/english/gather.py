"""Write the text for the teacher to label: one file per source, one tokenized sentence per line."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import click
import open_text
import sources


def read_excluded_texts(path: Path) -> list[str]:
    """Return the sentences of a CoNLL-U file, or else of a file of `word/TAG` lines."""
    content = path.read_bytes()
    text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
    if ".conllu" in path.suffixes:
        return re.findall(r"^# text = (.*)", text, re.MULTILINE)
    return re.sub(r"/\S+", "", text).splitlines()


def iterate_sources(corpora: Path, documentation: Path) -> Iterator[tuple[str, Iterator[str], int]]:
    """Yield each source's name, paragraphs and maximum token count."""
    for reader, max_token_count in (open_text.MAX_TOKEN_COUNTS | sources.MAX_TOKEN_COUNTS).items():
        yield reader.__name__.removeprefix("read_"), reader(corpora), max_token_count
    for name, (pattern, max_token_count) in sources.MANUALS.items():
        yield name, sources.read_manual(documentation, pattern), max_token_count


@click.command()
@click.argument("corpora", type=Path)
@click.argument("documentation", type=Path)
@click.argument("treebanks", type=Path)
@click.argument("output_directory", type=Path)
@click.option("--exclude", type=Path, multiple=True, help="Another file of held-out sentences.")
def main(
    corpora: Path,
    documentation: Path,
    treebanks: Path,
    output_directory: Path,
    exclude: tuple[Path, ...],
) -> None:
    """Sample nltk_data's CORPORA and DOCUMENTATION, without EWT dev and test in TREEBANKS."""
    excluded_texts = [*read_excluded_texts(path) for path in exclude]
    sampler = open_text.SentenceSampler(
        [*open_text.read_held_out_texts(treebanks), *excluded_texts]
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, paragraphs, max_token_count in iterate_sources(corpora, documentation):
        sentences = sampler.sample_sentences(paragraphs, max_token_count)
        click.echo(f"{name}: {sum(map(len, sentences)):,} tokens")
        lines = "".join(" ".join(sentence) + "\n" for sentence in sentences)
        (output_directory / f"{name}.tokens").write_text(lines, encoding="utf-8")


if __name__ == "__main__":
    main()
