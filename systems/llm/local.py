"""A transformers model on this machine."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from harness.core.errors import HarnessError
from harness.core.files import blocks
from harness.core.heap import keeping_freed_memory
from harness.core.plugin.context import Context
from systems.llm.chat import Answer, Question
from systems.llm.options import LlmOptions
from systems.neural import hub, machine


class LocalModel:
    """One with no chat template is shown the turns as plain text, and its answer ends with its line."""

    def __init__(self, options: LlmOptions, context: Context) -> None:
        self._options, self._context, self._batch = options, context, options.concurrency
        self._config = hub.load_config(options.model, None, trusted=options.trust_remote_code)
        self._tokenizer = hub.load_tokenizer(options.model, trusted=options.trust_remote_code)

    @cached_property
    def _model(self) -> Any:
        name, trusted, device = (
            self._options.model,
            self._options.trust_remote_code,
            machine.device_of(self._context),
        )
        self._context.progress.update(f"Loading {name}")
        kind = AutoModelForSeq2SeqLM if self._config.is_encoder_decoder else AutoModelForCausalLM
        dtype = machine.compute_type(device, "auto", hub.fits_fp16(self._config))
        with hub.loading(name, trusted):
            return kind.from_pretrained(name, dtype=dtype, trust_remote_code=trusted).to(device).eval()

    def ask(self, questions: Mapping[str, Question], arrived: Callable[[str, Answer], None]) -> None:
        prompts = {key: self._fitted(question) for key, question in questions.items()}
        for key in [key for key, ids in prompts.items() if not ids]:
            arrived(key, Answer(too_long=True))
        waiting = sorted(filter(prompts.__getitem__, prompts), key=lambda key: -len(prompts[key]))
        while waiting:
            try:
                for keys in blocks(list(waiting), self._batch):
                    limits = [questions[key].max_new_tokens for key in keys]
                    for key, answer in zip(
                        keys, self._generate([prompts[k] for k in keys], limits), strict=True
                    ):
                        arrived(key, answer)
                    del waiting[: len(keys)]
            except torch.OutOfMemoryError:
                if self._batch == 1:
                    raise HarnessError(f"{self._options.model} does not fit in the GPU's memory.") from None
                self._batch //= 2

    @property
    def _positions(self) -> int:
        return int(getattr(self._config.get_text_config(), "max_position_embeddings", None) or 2**31)

    def _fitted(self, question: Question) -> list[int]:
        """The prompt with as many examples as leave room for the answer.

        Empty if the text alone is too long.
        """
        while (
            len(ids := self._encoded(question)) + question.max_new_tokens > self._positions
            and question.examples
        ):
            question = question.shorter()
        return ids if len(ids) < self._positions else []

    def _encoded(self, question: Question) -> list[int]:
        tokenizer, messages = self._tokenizer, question.messages
        if not tokenizer.chat_template:
            text = "".join(f"{prompt} {answer}\n\n" for prompt, answer in question.examples) + question.prompt
            return list(tokenizer(text, split_special_tokens=True, verbose=False).input_ids)
        # The template's special tokens must count as such, but none that a user's text happens to spell.
        for token in filter(None, tokenizer.all_special_tokens):
            for message in messages:
                message["content"] = message["content"].replace(token, f"{token[0]}\u200b{token[1:]}")
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return list(tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    @torch.inference_mode()
    def _generate(self, prompts: Sequence[list[int]], limits: Sequence[int]) -> list[Answer]:
        tokenizer, model, temperature = self._tokenizer, self._model, self._options.temperature
        longest, continues = len(prompts[0]), not self._config.is_encoder_decoder
        pad = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        ids, real = (
            torch.nn.utils.rnn.pad_sequence(rows, True, filler, "left" if continues else "right").to(
                model.device
            )
            for rows, filler in (
                ([*map(torch.tensor, prompts)], pad),
                ([torch.ones(len(p)).long() for p in prompts], 0),
            )
        )
        is_plain = continues and not tokenizer.chat_template
        with hub.quiet(), torch.random.fork_rng([]), keeping_freed_memory():
            torch.manual_seed(self._context.seed)
            written = model.generate(
                input_ids=ids,
                attention_mask=real,
                max_new_tokens=min(max(limits), self._positions - longest),
                pad_token_id=pad,
                **({"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}),
                **({"stop_strings": "\n", "tokenizer": tokenizer} if is_plain else {}),
            )
        named = model.generation_config.eos_token_id
        ends, answers = {pad, tokenizer.eos_token_id, *(named if isinstance(named, list) else [named])}, []
        for prompt, row, limit in zip(
            prompts, written[:, longest if continues else 1 :].tolist(), limits, strict=True
        ):
            row = row[:limit]
            length = next((place for place, token in enumerate(row) if token in ends), len(row))
            text = tokenizer.decode(row[:length], skip_special_tokens=True)
            is_cut = length == len(row) and not (is_plain and "\n" in text)
            answers.append(Answer(text, is_cut, prompt_tokens=len(prompt), completion_tokens=length))
        return answers
