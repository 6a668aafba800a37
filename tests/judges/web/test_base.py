from base.projects import edit, gate


def test_the_bases_spec_judges_the_branchs_server(shop):
    asks = 'test("price", async () => { expect(fs.readFileSync("price.txt", "utf8")).toBe("42\\n"); });'
    spec = shop.e2e("price", asks)
    shop.cases(a=shop.web(spec))
    shop.write(".gitignore", "node_modules/\n")
    shop.commit()
    shop.write(shop.fixture / "price.txt", "43\n")
    edit(shop.fixture / spec, "42", "43")(shop)
    (expectation,) = gate(shop).json["changedExpectations"]
    assert expectation["changes"] == [f".ratchet/evals/fixtures/shop/{spec}"]
