"""The class shares that a user gives, beside the other things that they may say."""

from hf_lld.audit.options import Expectations


def test_the_commands_after_a_review_keep_the_choice_of_errors_beside_the_shares():
    flags = Expectations(errors="guess", class_shares="equal").flags(["a", "b"])
    assert flags == ["--class-shares", "a=0.5,b=0.5", "--errors", "guess"]
