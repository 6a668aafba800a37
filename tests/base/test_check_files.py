import pytest

from ratchet_tasks.trees.check_files import check_files

CHECKS = """
tests/helpers.py pkg/tests/data/big.csv src/test/java/CartTest.java integration_tests/a.py pkg/test_cart.py
cart_test.py cart/cart_test.go cart/testdata/in.txt src/cart.test.tsx src/cart.spec.mjs src/__mocks__/db.js
src/__snapshots__/cart.test.js.snap conftest.py src/sitecustomize.py pytest.ini web/jest.config.cjs
vitest.setup.ts vitest.unit.config.mts src/setupTests.js cucumber.json .behaverc
playwright.config.ts e2e/pages.ts src/testUtils.tsx internal/testutil/db.go scripts/test.sh .env.test
"""
CODE = """
src/click/testing.py src/werkzeug/test.py contest/latest.py src/features/cart.ts app/steps/pay.py
environment.py spec/openapi.yaml api.spec.yaml pyproject.toml package.json src/support/mail.js attests/a.py
"""


@pytest.mark.parametrize("path", CHECKS.split())
def test_convention_marks_a_check(path):
    assert check_files([path]) == {path}


def test_code_with_a_similar_name_is_no_check():
    assert check_files(CODE.split()) == set()


@pytest.mark.parametrize(
    ("checks", "code"),
    [
        ("features/a/b.feature features/steps/s.py features/util.py", "shop/features/flags.py steps/pay.py"),
        ("features/a.feature steps/s.py environment.py", "support/mail.py"),
        ("src/features/cart/a.feature src/features/cart/steps/s.js", "src/features/cart/cart.js"),
        ("bdd/a.feature bdd/environment.py bdd/support/world.js", "environment.py"),
        ("spec/cart_spec.rb spec/support/db.rb", "docs/spec/api.md"),
        ("testing/test_a.py testing/helpers.py", "numpy/testing/utils.py"),
    ],
)
def test_a_folder_is_known_by_what_it_holds(checks, code):
    assert check_files([*checks.split(), *code.split()]) == set(checks.split())


def test_the_last_glob_that_matches_decides():
    paths = ["verify.sh", "shop/test/client.py", "shop/test/test_client.py", "shop/cart.py"]
    found = check_files(paths, ["*.sh", "!shop/test", "**/test_*.py"])
    assert found == {"verify.sh", "shop/test/test_client.py"}
