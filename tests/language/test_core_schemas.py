"""The validators that we build on pydantic's core are those that pydantic itself would build."""

import copy
import random

import pytest
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import ValidationError

from raywright.language.core_schemas import validator_of
from raywright.language.models import KINDS, AnySpec
from raywright.language.project_model import ProjectFile
from tests.properties.test_specs import ENTRIES, ODD_VALUES, SETTINGS, SPECS, slots


def verdict(validate, value):
    try:
        return validate(value)
    except ValidationError as failure:
        return [(error["type"], error["loc"], error["msg"]) for error in failure.errors()]


@pytest.mark.parametrize("model", [*KINDS.values(), AnySpec, ProjectFile], ids=lambda model: model.__name__)
def test_both_give_the_same_value_or_the_same_errors(model):
    # In a list, as pydantic takes no config for a TypedDict itself.
    adapter = TypeAdapter(list[model], config=ConfigDict(extra="forbid", strict=True))
    chance, outcomes = random.Random(0), set()
    for _ in range(300):
        value = copy.deepcopy(SETTINGS if model is ProjectFile else chance.choice(SPECS))
        value = {key: entry for key, entry in value.items() if key in model.__annotations__ and chance.random() < 0.5}
        for holder, key in chance.sample(places := list(slots(value)), min(len(places), chance.randrange(3))):
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        value |= dict(chance.sample(ENTRIES, chance.randrange(2)))
        ours, theirs = verdict(validator_of(model), value), verdict(adapter.validate_python, [value])
        outcomes.add(type(ours))
        assert theirs == ([ours] if isinstance(ours, dict) else [(kind, (0, *at), why) for kind, at, why in ours])
    assert outcomes == {dict, list}
