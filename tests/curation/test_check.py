"""The clocks, the settings and the schema, as `check` sees them."""

import json
import random
import re

import pytest

from curation.model.clocks import fit_clocks
from curation.model.settings import ModelSettings
from supervisor import Clock, ConfigError, load_config, load_job
from tests.curation.kitchen import load_spec


def fit(timeout=None, retries=1, model=None, batch=None, run=None):
    outer = Clock("run", 2700, run)
    return fit_clocks(timeout=timeout, retries=retries, model=model, batch=batch, run=outer)


@pytest.mark.parametrize("timeout", [None, 90])
def test_the_default_ladder(timeout):
    assert [rung.seconds for rung in fit(timeout).rungs] == [90, 120, 210, 2700]


def test_check_refuses_the_clock_that_once_stopped_a_drain(kitchen):
    kitchen.configure(model='timeout = "90s"', top='clocks.batch = "120s"')
    result = kitchen.project.cli("check")
    assert result.returncode == 2
    assert "2 x timeout 90s + back-off 0.5s + margin 1s = 181.5s" in result.stderr
    assert "the smallest value that would do is 182s" in result.stderr


def test_more_retries_raise_a_derived_batch_clock_and_are_refused_under_a_set_one():
    assert fit(90, retries=3).batch == 410
    with pytest.raises(ConfigError, match="4 x timeout 90s"):
        fit(90, retries=3, batch=210)


def test_any_ladder_that_is_accepted_is_in_order_and_any_advice_works():
    chance = random.Random(1)
    for _ in range(3000):
        given = {
            name: chance.choice([None, round(10 ** chance.uniform(-1, 2.4), 1)])
            for name in ("timeout", "model", "batch", "run")
        }
        retries = chance.choice([0, 1, 2, 10, 100])
        for _ in range(6):
            try:
                clocks = fit(retries=retries, **given)
                break
            except ConfigError as error:
                name, value, unit = re.match(r"the (\w+) .* is ([\d.]+)(\w)$", str(error)).groups()
                given[name] = float(value) * {"s": 1, "m": 60, "h": 3600}[unit]
        else:
            pytest.fail(f"the advice leads nowhere: {given}")
        seconds = [rung.seconds for rung in clocks.rungs]
        assert seconds == sorted(set(seconds)), given
        assert all(mine in (None, used) for mine, used in zip(given.values(), seconds, strict=True))
        client = clocks.client
        assert (retries + 1) * client.timeout + retries * client.backoff < clocks.batch


@pytest.mark.parametrize(
    ("job", "keys", "message"),
    [
        ("batch_size = 0", "", "batch_size"),
        ("cost_per_run = 5", "", "input_price"),
        ("", "max_retry = 2", 'did you mean "max_retries"'),
        ("", 'api_key_env = "sk-123"', "not the key"),
        ("", 'headers_env = { api-key = "sk-123" }', "not its value"),
        ("", 'headers_env = { "api key" = "KEY" }', "is written as"),
        ("", 'api_key_env = "A"\nheaders_env = { Authorization = "B" }', "sent already"),
        ("", 'output = "xml"', "output"),
        ("", "parameters = { stream = true }", 'cannot set "stream"'),
        ("", "parameters = { seed = 2020-01-01 }", "JSON values"),
        ('prompt = "absent.txt"', "", "cannot read"),
    ],
)
def test_a_wrong_setting_is_named(kitchen, job, keys, message):
    kitchen.configure(job, keys)
    with pytest.raises(ConfigError, match=message):
        load_job(load_config(kitchen.path), "food").check()


def closed_object(**properties):
    keys = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **keys}


def nested(depth):
    return closed_object(inner=nested(depth - 1)) if depth else {"type": "string"}


TEXT = {"type": "string"}
X, Y = {"$ref": "#/$defs/x"}, {"$ref": "#/$defs/y"}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"type": "array", "items": TEXT}, "the top must be"),
        (closed_object(a=TEXT) | {"additionalProperties": True}, "additionalProperties"),
        (closed_object(a=TEXT) | {"required": ["b"]}, '"b" is in "required" but not'),
        (closed_object(a={"type": "object"}), "#/properties/a: an object needs"),
        (closed_object(a=TEXT | {"maxlength": 5}), '"maxlength" is not supported'),
        (closed_object(a=TEXT | {"not": {"$ref": "http://127.0.0.1/a"}}), r"a/not: .*\$defs"),
        (closed_object(a=X) | {"$defs": {"x": {"allOf": [X]}}}, "leads back here"),
        (closed_object(a={"enum": [f"{n:050}" for n in range(400)]}), "20,000. .* model.output"),
        (closed_object(a={"$ref": "other.json"}), r"\$defs"),
        (closed_object(a=X) | {"$defs": {"x": X}}, "x: .* leads back here"),
        (closed_object(a=X) | {"$defs": {"x": Y, "y": {"anyOf": [TEXT, X]}}}, "leads back here"),
        (closed_object(a=X | {"$id": "urn:a"}) | {"$defs": {"x": TEXT}}, 'id" is not supported'),
        (closed_object(a={"type": "text"}), "not a JSON Schema"),
        (closed_object(a=TEXT | {"pattern": "("}), "not a JSON Schema"),
        (closed_object(term=TEXT), '"term" is taken'),
        (closed_object(a={"enum": list(range(1001))}), "1,001 enum values"),
        (closed_object(a={"enum": []}), "at least one value"),
        (closed_object(a={"type": "number", "maximum": float("nan")}), "not JSON"),
        (closed_object(a=TEXT | {"description": "\ud800"}), "not JSON"),
        (nested(10), "11 levels"),
    ],
)
def test_a_schema_that_strict_output_would_refuse(tmp_path, schema, message):
    (path := tmp_path / "fields.json").write_text(json.dumps(schema))
    with pytest.raises(ConfigError, match=message):
        load_spec(path)


def test_a_schema_may_recur_through_an_array(tmp_path):
    tree = {"$id": "urn:tree", "$defs": {"x": {"anyOf": [TEXT, {"type": "array", "items": X}]}}}
    (path := tmp_path / "fields.json").write_text(json.dumps(closed_object(a=X) | tree))
    assert load_spec(path).fields == ["a"]


def test_the_whole_request_schema_is_strict_too(tmp_path):
    request = load_spec().response_format(40)["json_schema"]["schema"]
    (path := tmp_path / "fields.json").write_text(json.dumps(request))
    assert load_spec(path).fields == ["items"]


def test_an_international_host_is_a_valid_base_url():
    assert ModelSettings(base_url="http://straße.example/v1", name="m").url.endswith("/completions")
    for wrong in ("localhost:8080", "http://a b/v1", "http://a/v1\n", "http://a:port/v1"):
        with pytest.raises(ValueError, match="base_url is an address"):
            ModelSettings(base_url=wrong, name="m")
