from typing import TYPE_CHECKING, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from pyg_hsi import ForestClassifier, InputError
from pyg_hsi.evaluation.experiments.recipes import Recipe
from pyg_hsi.evaluation.experiments.settings import split_list, split_pairs

if TYPE_CHECKING:
    from fractions import Fraction

type Kind = Literal["a", "b"]


class Typed:
    def __init__(
        self,
        count: int = 1,
        rate: float = 0.1,
        flag: bool = True,
        depth: int | None = None,
        kind: Kind = "a",
        eta: tuple[float, float, float] = (1, 1, -1),
        sizes: tuple[int, ...] = (),
        folder: str | None = None,
        anything=None,
        unimported: Fraction | None = None,
    ):
        pass

    fit = predict = None


def read(key, text):
    return Recipe.of(Typed).changed({key: text}).settings[key]


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("rate", "1e-3", 0.001),
        ("flag", "False", False),
        ("flag", "no", False),
        ("flag", "0", False),
        ("depth", "None", None),
        ("kind", "b", "b"),
        ("eta", "1,0.5,-1", (1, 0.5, -1)),
        ("sizes", "[3, 5]", (3, 5)),
        ("sizes", "3", (3,)),
        ("folder", "2024", "2024"),
        ("anything", "cuda:0", "cuda:0"),
        ("unimported", "3", 3),
    ],
)
def test_text_is_read_as_the_annotated_type(key, text, value):
    assert repr(read(key, text)) == repr(value)


@given(st.integers(), st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_survive(count, rate):
    assert (read("count", str(count)), read("rate", repr(rate))) == (count, rate)


@given(st.sampled_from(["count", "rate", "flag"]), st.text("0123.e-,([{truen'\\ \0", min_size=1))
def test_any_text_gives_the_right_type_or_a_message(key, text):
    try:
        value = read(key, text)
    except InputError as error:
        assert str(error).startswith(f"{key} must be")
    else:
        assert type(value) in {"count": [int], "rate": [int, float], "flag": [bool]}[key]


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("count", "2.5", "a whole number"),
        ("count", "true", "a whole number"),
        ("flag", "maybe", "true or false"),
        ("depth", "deep", "a whole number or none"),
        ("kind", "c", "a or b"),
        ("eta", "1,2", "3 values"),
        ("cuont", "1", "Did you mean count.*Known: anything, count, depth"),
    ],
)
def test_wrong_settings_are_named(key, text, message):
    with pytest.raises(InputError, match=message):
        read(key, text)


def test_lists_and_pairs():
    assert split_list("a+eta=(1,2,3), b,") == ["a+eta=(1,2,3)", "b"]
    assert split_pairs(["patch-size = 9"]) == {"patch_size": "9"}
    with pytest.raises(InputError, match="KEY=VALUE"):
        split_pairs(["epochs"])


def test_settings_may_follow_a_name():
    assert Recipe.of("svm+C=1e+3+gamma=auto").build().get_params() == {"C": 1000, "gamma": "auto"}


def test_an_instance_keeps_its_settings_but_takes_the_seed():
    model = Recipe.of(ForestClassifier(7, random_state=3)).build(seed=5)
    assert model.get_params() == {"n_estimators": 7, "random_state": 5}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("svn", "Choose from diffusion"),
        ("no_such:Model", "Cannot import"),
        ("json:JSONDecoder", "lacks fit"),
    ],
)
def test_unknown_models(name, message):
    with pytest.raises(InputError, match=message):
        Recipe.of(name)


def test_a_scikit_learn_classifier_maps_as_it_does_on_a_table(fields):
    cube, codes = fields
    train = np.where(np.random.default_rng(0).random(codes.shape) < 0.1, np.roll(codes, 5, 1), 0)
    model = Recipe.of("sklearn.neighbors:KNeighborsClassifier+n_neighbors=1").build()
    expected = KNeighborsClassifier(1).fit(cube[train > 0], train[train > 0])
    found = model.fit(cube, train).predict(cube)
    np.testing.assert_array_equal(found.ravel(), expected.predict(cube.reshape(-1, 12)))
