"""What real model servers send and refuse, in the forms that their docs and trackers show."""

import asyncio
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from jsonschema import Draft202012Validator

from curation.backlog.normalize import parse_term
from curation.drain.concurrency import ConcurrencyLimit
from curation.drain.gateway import ModelGateway
from curation.model.messages import ModelFault, ModelReply
from curation.model.responses import interpret
from curation.model.settings import ModelSettings
from curation.prompt.subschemas import walk
from supervisor import load_config, load_job
from tests.curation.kitchen import load_spec, words
from tests.curation.mock_model import HANG, Response, completion, error, items_for, shifted
from tests.curation.test_replies import EGG, MILK, ROWS, SALT, call
from tests.helpers import shared

ITEMS = json.dumps([SALT, MILK, EGG])
ANSWER = f'{{"items": {ITEMS}}}'
DRAFT = json.dumps({"items": [{**item, "canonical": "draft"} for item in (SALT, MILK, EGG)]})


def read(response, **changes):
    return interpret(replace(call(), **changes), response.status, response.headers, response.body)


@pytest.mark.parametrize(
    "message",
    [
        {"content": f"<think>\n{DRAFT} No.\n</think>\n\n{ANSWER}"},
        {"content": f"Let me see: {DRAFT}</think>{ANSWER}"},
        {"content": f"{DRAFT} No.</think>{ANSWER}"},
        {"content": f"<thought>{DRAFT}</thought>```json\n{ANSWER}\n```"},
        {"content": f"[THINK]{DRAFT}[/THINK]{ANSWER}"},
        {"content": f"<|channel|>analysis<|message|>{DRAFT}<|channel|>final<|message|>{ANSWER}"},
        {"content": f"<think>{ANSWER}</think>"},
        {"content": ANSWER, "reasoning_content": DRAFT},
        {"content": None, "reasoning": f"First {DRAFT}, or rather:\n{ANSWER}\n"},
        {"content": [{"type": "thinking", "text": DRAFT}, {"type": "text", "text": ANSWER}]},
        {"content": f'For {json.dumps(ROWS)} and {{"a b}}:\n{ANSWER}\nHope that helps [1].'},
        {"content": ITEMS},
        {"content": f'{{"results": {ITEMS}}}'},
        {"content": "\n".join(json.dumps(item | {"language": "en"}) for item in (SALT, MILK, EGG))},
    ],
)
def test_an_answer_is_found_however_it_is_wrapped_and_a_draft_is_not_taken(message):
    assert read(completion(**message)).answers == read(completion(content=ANSWER)).answers != {}


@pytest.mark.parametrize(
    "message",
    [
        {"content": f"<think>{DRAFT} But wait"},
        {"content": "", "reasoning_content": f"{DRAFT} But wait"},
        {"content": f"Either {DRAFT} or {ANSWER}"},
        {"content": json.dumps(ROWS)},
        {"content": '[{"a":' * 50_000},
        {"content": '{"a ' * 500_000},
    ],
)
def test_a_draft_or_two_different_answers_close_no_row(message):
    reply = read(completion(**message))
    assert (reply.fault, reply.answers) == (ModelFault.CONTENT, {})


def test_a_tag_inside_an_answer_is_only_text():
    reply = read(completion([SALT | {"canonical": "</think>"}, MILK, EGG]))
    assert json.loads(reply.answers[0])["canonical"] == "</think>"


@pytest.mark.parametrize("name", ["think-tags", "in-reasoning", "straight-apostrophe"])
def test_the_recorded_replies_close_every_row(name):
    case = json.loads(shared(f"faults/reply-{name}.json").read_text())
    response, terms = Response(200, json.dumps(case["response"]).encode()), case["terms_asked"]
    assert len(read(response, terms=terms).answers) == 6
    assert not read(response, terms=[*terms[1:], terms[0]]).answers


def test_one_term_in_two_languages_is_not_trusted_in_a_shifted_reply():
    terms = ["salt", "prune", "prune", "oil"]
    rows = [{"id": number, "term": term} for number, term in enumerate(terms, 1)]
    assert len(read(completion(items_for(rows)), terms=terms).answers) == 4
    assert list(read(completion(shifted(rows, 1)), terms=terms).answers) == [0]


@pytest.mark.parametrize(
    ("usage", "counted"),
    [
        ({"prompt_tokens": 600, "completion_tokens": 900, "total_tokens": 7500}, (600, 6900)),
        ({"prompt_tokens": 600, "completion_tokens": 900, "total_tokens": 1}, (600, 900)),
        ({"prompt_tokens": 600, "total_tokens": 700}, (600, 100)),
        ({"input_tokens": 600, "output_tokens": 9}, (600, 9)),
        *(
            (
                {
                    "prompt_tokens": 6,
                    "completion_tokens": 90,
                    "completion_tokens_details": {"reasoning_tokens": reasoning},
                },
                (6, output),
            )
            for reasoning, output in ((50, 90), (500, 590))
        ),
    ],
)
def test_all_that_is_billed_is_counted(usage, counted):
    document = json.loads(completion(content=ANSWER).body) | {"usage": usage}
    reply = read(Response(200, json.dumps(document).encode()))
    assert (reply.input_tokens, reply.output_tokens) == counted


def test_a_usage_of_zero_is_estimated():
    reply = read(completion(content=ANSWER, usage=(0, 0)))
    assert reply.input_tokens > 0 < reply.output_tokens


CONTENT, SETUP, FATAL = ModelFault.CONTENT, ModelFault.SETUP, ModelFault.FATAL
OUTPUT = 'set model.output to "json_object" or "text"'


@pytest.mark.parametrize(
    ("response", "fault", "named"),
    [
        (error(400, "For 'array' type, property 'maxItems' is not supported"), SETUP, OUTPUT),
        (error(400, "This response_format type is unavailable now"), SETUP, OUTPUT),
        (error(400, "This model does not support response format `json_schema`"), SETUP, OUTPUT),
        (error(400, "Provider returned error", metadata={"raw": "bad JSON schema"}), SETUP, OUTPUT),
        (error(400, "Unsupported value", param="temperature"), SETUP, "temperature in model.par"),
        (error(400, 'Invalid JSON payload received. Unknown name "seed"'), SETUP, "seed in model"),
        (Response(422, b'{"detail": [{"loc": ["body", "max_tokens"]}]}'), SETUP, "max_tokens in"),
        (error(400, "Model Not Exist"), SETUP, "check model.name"),
        (error(400, "API version not supported"), SETUP, "model.base_url"),
        (error(404, "Resource not found"), SETUP, "model.base_url"),
        (error(400, "Your credit balance is too low to access the API."), FATAL, "quota"),
        (error(400, "AnthropicException - Your credit balance is too low"), FATAL, "quota"),
        (error(429, "Your team has either used all available credits or..."), FATAL, "quota"),
        (
            error(400, "Provider returned error", metadata={"raw": "API key not valid"}),
            FATAL,
            "key",
        ),
        (error(400, "Cannot process 'insufficient balance'"), CONTENT, ""),
        (error(403, "Content violates usage guidelines."), CONTENT, ""),
        (error(400, "Unknown field: strict"), SETUP, "model.output"),
        (error(401), FATAL, "model.api_key_env"),
        (error(413, "Request too large", code="rate_limit_exceeded"), CONTENT, ""),
        (error(429, "Request too large for gpt-4o on tokens per min"), CONTENT, ""),
        (error(400, "'max_tokens' is too large: the maximum context length is 8192"), CONTENT, ""),
        (error(400, "Does not match the schema", code="json_validate_failed"), CONTENT, ""),
        (error(400, "Cannot process 'our grammar school'"), CONTENT, ""),
        (completion(content=None, finish="content_filter: PROHIBITED_CONTENT"), CONTENT, "PROHIB"),
        (completion(content="{", finish="insufficient_system_resource"), ModelFault.SERVER, ""),
    ],
)
def test_a_refusal_has_its_kind_and_names_the_key_to_change(response, fault, named):
    body = {"messages": [{"content": "our grammar school has an insufficient balance"}]}
    body["response_format"] = {"type": "json_schema"}
    parameters = ("temperature", "seed", "max_tokens", "n")
    reply = read(response, body=json.dumps(body).encode(), parameters=parameters)
    assert reply.fault is fault and named in reply.detail


# As `model_json_schema()` writes a model with an enum, defaults, a set, a tuple and a union.
PYDANTIC = {
    "$defs": {
        "Visa": {"enum": ["yes", "no"], "title": "Visa", "type": "string"},
        "Pay": {"properties": {"low": {"default": 0, "type": "integer"}}, "type": "object"},
    },
    "properties": {
        "visa": {"$ref": "#/$defs/Visa", "description": "Is a visa sponsored?"},
        "move": {"allOf": [{"$ref": "#/$defs/Visa"}], "default": "no"},
        "pay": {"anyOf": [{"$ref": "#/$defs/Pay"}, {"type": "null"}], "default": None},
        "tags": {"items": {"type": "string"}, "type": "array", "uniqueItems": True},
        "years": {"prefixItems": [{"type": "integer"}] * 2, "maxItems": 2, "type": "array"},
        "default": {"oneOf": [{"type": "string", "format": "uri"}, {"type": "integer"}]},
    },
    "required": ["visa"],
    "title": "Ad",
    "type": "object",
}


def spec_of(tmp_path, schema, **keys):
    (path := tmp_path / "fields.json").write_text(json.dumps(schema))
    return load_spec(path, **keys)


def test_a_pydantic_schema_is_sent_in_its_strict_form(tmp_path):
    sent = spec_of(tmp_path, PYDANTIC).response_format(1)["json_schema"]["schema"]
    Draft202012Validator.check_schema(sent)
    for place, node, _ in walk(sent):
        assert not node.keys() & {"default", "allOf", "oneOf", "uniqueItems", "prefixItems"}, place
        assert "$ref" not in node or len(node) == 1, place
        if "properties" in node:
            assert node["required"] == list(node["properties"]), place
            assert node["additionalProperties"] is False, place
    assert "Is a visa sponsored?" in json.dumps(sent)


def test_an_answer_is_held_to_the_whole_schema_and_gets_its_defaults(tmp_path):
    schema = spec_of(tmp_path, PYDANTIC | {"dependentRequired": {"years": ["tags"]}}).schema

    def answer(**fields):
        reply = read(completion(content=json.dumps(fields)), terms=[None], schema=schema)
        return json.loads(reply.answers[0]) if reply.answers else reply.detail

    assert answer(visa="yes", why="it says so") == {"visa": "yes", "move": "no", "pay": None}
    assert "non-unique" in answer(visa="yes", tags=["a", "a"])
    assert "years.1" in answer(visa="yes", tags=[], years=[1, "2"])
    assert "'tags' is a dependency" in answer(visa="yes", years=[1, 2])
    assert "default:" in answer(visa="yes", default="no address")
    assert "missing: visa" in answer(move="yes")
    assert "Move: the schema has no such field" in answer(visa="yes", Move="yes")


def test_an_answer_under_other_names_does_not_close_its_row_with_the_defaults():
    schema = {"type": "object", "properties": {"visa": {"type": "boolean", "default": False}}}
    for fields in ({"sponsors": True}, {"fields": {"visa": True}}, {"error": "I can't say"}):
        reply = read(completion([{"id": 1, **fields}]), terms=[None], schema=schema)
        assert not reply.answers and "no such field" in reply.detail


def test_a_recursive_model_and_a_schema_beyond_strict_mode(tmp_path):
    node = {
        "type": "object",
        "properties": {"parts": {"type": "array", "items": {"$ref": "#/$defs/N"}}},
    }
    assert spec_of(tmp_path, {"$defs": {"N": node}, "$ref": "#/$defs/N"}).fields == ["parts"]
    counts = {"type": "object", "additionalProperties": {"type": "integer"}}
    schema = {"type": "object", "properties": {"counts": counts}}
    assert spec_of(tmp_path, schema, output="text").fields == ["counts"]


def test_the_output_changes_the_request_and_not_the_prompt_version():
    strict, loose, text = (load_spec(output=o) for o in ("json_schema", "json_object", "text"))
    assert strict.version == loose.version == text.version == "de35fb85462c"
    assert (loose.response_format(5), text.response_format(5)) == ({"type": "json_object"}, None)
    assert ['"enum"' in spec.instructions() for spec in (strict, loose, text)] == [
        False,
        True,
        True,
    ]


def test_a_key_in_the_address_is_a_secret():
    model = ModelSettings(base_url="http://a.example/v1?api-version=1&api-key=s%2Fcret", name="m")
    assert model.shown_url == "http://a.example/v1/chat/completions?api-version=1&api-key=***"
    assert model.secrets() == ["s%2Fcret", "s/cret"]


def test_a_refused_setting_costs_one_request_and_its_remedy_works(kitchen):
    def behave(request):
        if "response_format" in request.body:
            return error(400, "This response_format type is unavailable now")
        if "word 7" in request.terms:
            return completion(content=None, finish="content_filter: PROHIBITED_CONTENT")
        return completion(content=f"<think>Hm.</think>Here: {json.dumps(items_for(request.rows))}")

    kitchen.model.behave = behave
    kitchen.configure("batch_size = 2", 'timeout = "20m"\nmax_retries = 0', fill=words(8))
    run = kitchen.run("--until-done")
    assert run["status"] == "failed" and OUTPUT in run["reason"]
    assert len(kitchen.model.requests) == 1
    kitchen.configure("batch_size = 2", 'output = "text"')
    kitchen.run()
    assert (kitchen.closed(), list(kitchen.rows("parked"))) == (words(7), ["word 7"])


def test_the_first_request_goes_alone_under_a_short_timeout_too(kitchen):
    kitchen.configure(model='timeout = "1s"')
    job, sent = load_job(load_config(kitchen.path), "food"), []

    async def refuse(task):
        sent.append(task)
        await asyncio.sleep(0.2)  # as long as a child may take to start
        return ModelReply(fault=SETUP, detail="refused")

    async def ask_four():
        item, tasks = SimpleNamespace(call=refuse, log=None), job.task_factory(job.prompt_spec())
        gateway = ModelGateway(item, job.settings, tasks, ConcurrencyLimit(4, 1))
        asked = [gateway.ask(item, [parse_term("salt")]) for _ in range(4)]
        return await asyncio.gather(*asked, return_exceptions=True)

    assert list(map(str, asyncio.run(ask_four()))) == ["refused"] * 4
    assert len(sent) == 1


def test_headers_come_from_the_environment_and_are_never_shown(kitchen):
    project, secret = kitchen.project, "0123456789abcdef"
    kitchen.model.url += "?api-version=2024-10-21"
    kitchen.model.behave = lambda r: (
        "word 1" in r.terms and error(400, f"no, {r.headers['x-gate'].split()[1]}")
    )
    kitchen.configure(model='headers_env = { x-gate = "GATE" }', fill=words(2))
    assert "$GATE is not set" in kitchen.run()["reason"]
    project.env["GATE"] = f"Bearer {secret}"
    run = kitchen.run()
    first = kitchen.model.requests[0]
    assert (first.headers["x-gate"], first.authorization) == (f"Bearer {secret}", None)
    assert first.path == "/v1/chat/completions?api-version=2024-10-21"
    assert kitchen.rows("parked")["word 1"].reason == "HTTP 400: no, ***"
    assert secret not in json.dumps(run) + project.log()


def test_a_request_that_timed_out_counts_against_the_budget(kitchen):
    """The first answer costs 1,000 tokens. So, as far as anyone can tell, did the one that hung."""
    kitchen.model.behave = lambda r: (
        HANG if r.number == 2 else completion(items_for(r.rows), usage=(1, 999))
    )
    keys = "batch_size = 1\nconcurrency = 1\ntokens_per_run = 3900"
    kitchen.configure(keys, 'timeout = "3s"\nmax_retries = 0', fill=words(9))
    assert "tokens_per_run" in kitchen.run()["reason"]
    assert len(kitchen.model.requests) == 2
