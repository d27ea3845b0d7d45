"""UDPipe 1 (Straka and Straková, 2017), which reads and writes CoNLL-U and so is no spaCy pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..measure import Stopwatch


@dataclass(frozen=True)
class UDPipe:
    """Its default options, but for 20 epochs of the tokenizer in place of 100."""

    tokenizer: str = "epochs=20"
    tagger: str = ""
    parser: str = ""

    def train(self, corpus: Path, destination: Path) -> float:
        """Save a model, and return the CPU seconds from the file to that."""
        from ufal import udpipe

        error = udpipe.ProcessingError()
        with Stopwatch() as watch:
            reader = udpipe.InputFormat.newConlluInputFormat()
            reader.setText(corpus.read_text("utf-8"))
            sentences = udpipe.Sentences()
            while reader.nextSentence(sentence := udpipe.Sentence(), error):
                sentences.append(sentence)
            options = self.tokenizer, self.tagger, self.parser
            model = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *options, error)
        if error.occurred():
            raise RuntimeError(f"UDPipe could not train on {corpus}: {error.message}")
        destination.write_bytes(model)
        return watch.cpu

    def load(self, path: Path) -> Callable[[list[str]], str]:
        """A function from paragraphs to CoNLL-U."""
        from ufal import udpipe

        model = udpipe.Model.load(str(path))

        def annotate(paragraphs: list[str]) -> str:
            default = udpipe.Pipeline.DEFAULT
            pipeline = udpipe.Pipeline(model, "tokenize", default, default, "conllu")
            return pipeline.process("\n\n".join(paragraphs))

        return annotate
