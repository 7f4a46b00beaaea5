"""The fitted calibrator for questions with options, and its protection of rare options."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from qa.stats.calibration.features import feature_names, features, model_choice
from qa.stats.calibration.values import Observation, Prediction
from qa.stats.calibration.words import word_utility

FORMAT = 1
# With fewer labels than this, the fit knows little about an option except that it is seldom true.
RARE_BELOW = 5
# With fewer labels than this, a question's confidence rests mostly on other questions.
FEW_EXAMPLES = 20
OVERRULE_SHARE = 0.1


@dataclass(frozen=True)
class QuestionWeights:
    examples: int = 0
    # How often the wordings agreed, and were wrong all the same.
    agreed: int = 0
    agreed_wrong: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    # From the shared slopes, by feature.
    deviations: dict[str, float] = field(default_factory=dict)
    biases: dict[str, float] = field(default_factory=dict)
    # In place of a rare option's bias where the record mentions it. Never negative.
    stated_biases: dict[str, float] = field(default_factory=dict)
    words: dict[str, dict[str, float]] = field(default_factory=dict)

    def is_rare(self, observation: Observation, option: str) -> bool:
        return has_bias(observation, option) and self.labels.get(option, 0) < RARE_BELOW

    def is_common(self, observation: Observation, option: str) -> bool:
        return has_bias(observation, option) and not self.is_rare(observation, option)

    @property
    def may_overrule(self) -> bool:
        """Whether the labels show that this model errs even when its wordings agree."""
        return self.agreed_wrong >= max(RARE_BELOW, OVERRULE_SHARE * self.agreed)

    def bias(self, observation: Observation, option: str, mentions: int) -> float:
        if not has_bias(observation, option):
            return 0.0
        stated_and_rare = mentions and self.is_rare(observation, option)
        return (self.stated_biases if stated_and_rare else self.biases).get(option, 0.0)


def has_bias(observation: Observation, option: str) -> bool:
    """Numbers are judged by their evidence alone: almost every one is rare."""
    return not observation.open_ended or option == observation.silent


@dataclass(frozen=True)
class OptionCalibrator:
    use_model: bool
    slopes: dict[str, float]
    by_question: dict[str, QuestionWeights]

    @property
    def questions(self) -> tuple[str, ...]:
        return tuple(sorted(self.by_question))

    def predict(self, observation: Observation) -> Prediction:
        """The answer is the likeliest option, unless the model and the record agree on a rare one."""
        weights = self.by_question.get(observation.question, QuestionWeights())
        probabilities = self._probabilities(observation, weights)
        mentions = dict(zip(observation.options, observation.stated, strict=True))
        rare = {option for option in observation.options if weights.is_rare(observation, option)}

        answer = max(probabilities, key=probabilities.__getitem__)
        if self.use_model and (choice := model_choice(observation)) is not None:
            first = observation.options[choice]
            if first in rare and 0 < mentions[first] == max(mentions.values()):
                answer = first
        guarded = (
            weights.examples < FEW_EXAMPLES
            # A stray word can mislead the counts, and a model that is seldom wrong is then the better witness.
            or (self.use_model and observation.agreed not in (None, answer) and not weights.may_overrule)
            or answer in rare
            or any(mentions[option] >= max(1, mentions[answer]) for option in rare)
        )
        return Prediction(answer, probabilities[answer], probabilities, guarded)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "OptionCalibrator":
        if stored.get("format") != FORMAT:
            raise ValueError(f"This calibrator has format {stored.get('format')}, not {FORMAT}. Fit it again.")
        by_question = {key: QuestionWeights(**weights) for key, weights in stored["by_question"].items()}
        return cls(stored["use_model"], dict(stored["slopes"]), by_question)

    def _probabilities(self, observation: Observation, weights: QuestionWeights) -> dict[str, float]:
        names = feature_names(self.use_model)
        slopes = np.array([self.slopes.get(name, 0.0) + weights.deviations.get(name, 0.0) for name in names])
        utilities = features(observation, self.use_model) @ slopes
        utilities[: len(observation.options)] += [
            weights.bias(observation, option, mentions) + word_utility(observation, at, weights.words)
            for at, (option, mentions) in enumerate(zip(observation.options, observation.stated, strict=True))
        ]
        # Not strict: the row for "none of these" has no option.
        return dict(zip(observation.options, softmax(utilities).tolist(), strict=False))
