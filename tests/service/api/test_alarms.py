import pytest

pytestmark = pytest.mark.both_databases


@pytest.mark.parametrize(
    ("query", "status_code"),
    [
        ("alarms?kind=dark&roll_id=1", 200),
        ("alarms?kind=drak", 422),
        ("alarms?roll_id=99", 404),
        ("audit?action=recipe.rollback", 200),
        ("audit?action=recipe.rolback", 422),
    ],
)
def test_a_mistyped_filter_does_not_read_as_nothing_to_report(client, query, status_code):
    assert client.get(f"/{query}").status_code == status_code
