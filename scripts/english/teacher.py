"""The teacher: an ensemble of RoBERTa models fine-tuned on EWT, which labels the gathered text.

Only this script needs torch and transformers. It uses a GPU if there is one. It imports nothing
from postagger and runs on Python 3.12, so that it can be copied to a machine with a GPU.
"""

import random
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

EPOCH_COUNT = 4
LEARNING_RATE = 5e-5
HEAD_LEARNING_RATE = 1e-3
LOWER_CASE_PROBABILITY = 0.08  # that a training sentence is lower-cased in one epoch
TRAINING_BATCH_PIECES = 1024
PREDICTION_BATCH_PIECES = 32768
MAX_SENTENCE_PIECES = 510
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

type Label = tuple[str, str, str]  # UPOS, XPOS, FEATS


class Batch(NamedTuple):
    sentence_indices: list[int]
    piece_ids: torch.Tensor  # (sentence count, piece count)
    first_pieces: torch.Tensor  # (word count,): each word's index in the flattened `piece_ids`


def split_label(label: Label) -> set[str]:
    universal, fine, features = label
    return {f"UPOS={universal}", f"XPOS={fine}", " ".join(label), *features.split("|")}


class Teacher(torch.nn.Module):
    """Scores each label at a word's first piece, as the sum of the scores of its components."""

    def __init__(self, encoder: str, labels: list[Label]) -> None:
        super().__init__()
        self.labels = labels
        self.tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
        self.encoder = AutoModel.from_pretrained(
            encoder, add_pooling_layer=False, dtype=torch.float32
        )
        self.encoder.embeddings.word_embeddings.requires_grad_(False)
        label_components = [split_label(label) for label in labels]
        components = sorted(set().union(*label_components))
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(components))
        incidence = [[name in names for names in label_components] for name in components]
        self.register_buffer("incidence", torch.tensor(incidence, dtype=torch.float32))

    def forward(self, batch: Batch) -> torch.Tensor:
        """Return logits of shape (word count, label count)."""
        piece_ids = batch.piece_ids.to(DEVICE)
        with torch.autocast(DEVICE, torch.bfloat16):
            mask = piece_ids != self.tokenizer.pad_token_id
            hidden = self.encoder(piece_ids, attention_mask=mask).last_hidden_state
        words = hidden.flatten(0, 1)[batch.first_pieces.to(DEVICE)].float()
        return self.head(torch.dropout(words, 0.1, self.training)) @ self.incidence

    def create_batches(self, sentences: list[list[str]], max_piece_count: int) -> Iterator[Batch]:
        """Group sentences of similar length, omitting those that exceed MAX_SENTENCE_PIECES."""
        encodings = self.tokenizer(sentences, is_split_into_words=True).encodings
        indices = [i for i, pieces in enumerate(encodings) if len(pieces) <= MAX_SENTENCE_PIECES]
        random.shuffle(indices)
        groups: list[list[int]] = [[]]
        for index in sorted(indices, key=lambda i: len(encodings[i])):
            if (len(groups[-1]) + 1) * len(encodings[index]) > max_piece_count:
                groups.append([])
            groups[-1].append(index)
        for group in groups:
            width = len(encodings[group[-1]])
            piece_ids = np.full((len(group), width), self.tokenizer.pad_token_id)
            first_pieces = []
            for row, index in enumerate(group):
                word_ids = encodings[index].word_ids
                piece_ids[row, : len(word_ids)] = encodings[index].ids
                words = range(len(sentences[index]))
                first_pieces += [row * width + word_ids.index(word) for word in words]
            yield Batch(group, torch.from_numpy(piece_ids), torch.tensor(first_pieces))


@torch.inference_mode()
def predict_labels(teachers: list[Teacher], sentences: list[list[str]]) -> dict[int, np.ndarray]:
    """Return label ids by sentence index: the best label of the most probable (UPOS, XPOS)."""
    labels = teachers[0].labels
    has_same_tags = torch.tensor(
        [[first[:2] == second[:2] for first in labels] for second in labels], device=DEVICE
    )
    predictions = {}
    for batch in teachers[0].create_batches(sentences, PREDICTION_BATCH_PIECES):
        probabilities = torch.stack([teacher(batch).softmax(1) for teacher in teachers]).mean(0)
        best_tags = (probabilities @ has_same_tags.float()).argmax(1)
        label_ids = (probabilities * has_same_tags[best_tags]).argmax(1).cpu().numpy()
        ends = np.cumsum([len(sentences[index]) for index in batch.sentence_indices])
        predictions.update(zip(batch.sentence_indices, np.split(label_ids, ends[:-1]), strict=True))
    return predictions


def read_treebank(path: Path) -> tuple[list[list[str]], list[list[Label]]]:
    sentences = [
        [line.split("\t") for line in block.split("\n") if line.partition("\t")[0].isdigit()]
        for block in path.read_text(encoding="utf-8").strip().split("\n\n")
    ]
    return (
        [[row[1] for row in sentence] for sentence in sentences],
        [[(row[3], row[4], row[5]) for row in sentence] for sentence in sentences],
    )


def load_teacher(checkpoint: Path) -> Teacher:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    teacher = Teacher(state["encoder"], state["labels"])
    teacher.load_state_dict(state["weights"])
    return teacher.to(DEVICE).eval()


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("treebank", type=Path)
@click.argument("checkpoint", type=Path)
@click.option("--encoder", default="FacebookAI/roberta-base", show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--epochs", default=EPOCH_COUNT, show_default=True)
def train(treebank: Path, checkpoint: Path, encoder: str, seed: int, epochs: int) -> None:
    """Fine-tune one model on TREEBANK, and save it as CHECKPOINT."""
    torch.manual_seed(seed)
    random.seed(seed)
    sentences, gold = read_treebank(treebank)
    teacher = Teacher(encoder, sorted(set().union(*gold))).to(DEVICE).train()
    label_ids = {label: index for index, label in enumerate(teacher.labels)}
    schedule = []
    for _ in range(epochs):
        variants = [
            [word.lower() for word in words] if random.random() < LOWER_CASE_PROBABILITY else words
            for words in sentences
        ]
        batches = list(teacher.create_batches(variants, TRAINING_BATCH_PIECES))
        schedule += random.sample(batches, len(batches))
    parameter_groups = [
        {"params": [p for p in teacher.encoder.parameters() if p.requires_grad]},
        {"params": teacher.head.parameters(), "lr": HEAD_LEARNING_RATE},
    ]
    optimizer = torch.optim.AdamW(parameter_groups, LEARNING_RATE, weight_decay=0.01, fused=True)
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(step / len(schedule) / 0.05, 1 - step / len(schedule))
    )
    for step, batch in enumerate(schedule, 1):
        targets = [label_ids[label] for index in batch.sentence_indices for label in gold[index]]
        loss = torch.nn.functional.cross_entropy(teacher(batch), torch.tensor(targets).to(DEVICE))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(teacher.parameters(), 1.0)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        if step % 500 == 0:
            click.echo(f"step {step} of {len(schedule)}, loss {loss.item():.3f}")
    state = {"encoder": encoder, "labels": teacher.labels, "weights": teacher.state_dict()}
    torch.save(state, checkpoint)


@main.command()
@click.argument("treebank", type=Path)
@click.argument("checkpoints", type=Path, nargs=-1, required=True)
def score(treebank: Path, checkpoints: tuple[Path, ...]) -> None:
    """Print the accuracy on TREEBANK of the ensemble of CHECKPOINTS."""
    sentences, gold = read_treebank(treebank)
    teachers = [load_teacher(checkpoint) for checkpoint in checkpoints]
    predictions = predict_labels(teachers, sentences)
    actual = np.array(teachers[0].labels)[np.concatenate(list(predictions.values()))]
    expected = np.concatenate([gold[index] for index in predictions])
    click.echo("UPOS {:.2%}, XPOS {:.2%}, FEATS {:.2%}".format(*(actual == expected).mean(0)))


@main.command()
@click.argument("text_directory", type=Path)
@click.argument("output", type=Path)
@click.argument("checkpoints", type=Path, nargs=-1, required=True)
def label(text_directory: Path, output: Path, checkpoints: tuple[Path, ...]) -> None:
    """Label the .tokens files in TEXT_DIRECTORY, and write OUTPUT as silver.py reads it."""
    teachers = [load_teacher(checkpoint) for checkpoint in checkpoints]
    checksums, label_ids = [], []
    for path in sorted(text_directory.glob("*.tokens")):
        lines = path.read_text(encoding="utf-8").splitlines()
        predictions = predict_labels(teachers, [line.split() for line in lines])
        checksums += [zlib.crc32(lines[index].encode()) for index in sorted(predictions)]
        label_ids += [predictions[index] for index in sorted(predictions)]
        click.echo(f"{path.stem}: {len(predictions):,} sentences")
    np.savez_compressed(
        output,
        labels=np.array(teachers[0].labels),
        checksums=np.array(checksums, np.uint32),
        lengths=np.array([len(ids) for ids in label_ids], np.uint8),
        label_ids=np.concatenate(label_ids).astype(np.uint16),
    )


if __name__ == "__main__":
    main()
