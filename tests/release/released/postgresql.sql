--
-- PostgreSQL database dump
--

\restrict OZ4UuwvMJKZvItgGriRFhv5W54HjxP6opNvCi9vEYux4nGSoxtWrewN8ukg4bgR

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: stepclock_guard_owner(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.stepclock_guard_owner() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO ''
    AS $$ DECLARE
        path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA), true);
        me bigint := stepclock_me();
    BEGIN
        IF TG_OP = 'DELETE' THEN
            IF me IS NOT NULL AND OLD.ended_at IS NOT NULL THEN RETURN OLD; END IF;
        ELSIF OLD.id = me OR (me IS NOT NULL AND NEW.ended_at IS NOT NULL AND (
            OLD.lease_until < clock_timestamp()
            OR OLD.pid_space = (SELECT pid_space FROM run_owners WHERE id = me)))
        THEN RETURN NEW;
        END IF;
        PERFORM stepclock_refuse('this row of run_owners', OLD.id);
    END $$;


--
-- Name: stepclock_guard_run(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.stepclock_guard_run() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO ''
    AS $$ DECLARE
        path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA), true);
        me bigint := stepclock_me();
    BEGIN
        IF TG_OP = 'INSERT' THEN
            IF NEW.owner_id = me THEN RETURN NEW; END IF;
            PERFORM stepclock_refuse('run ' || NEW.id,
                coalesce((SELECT owner_id FROM runs WHERE id = NEW.id), NEW.owner_id));
        ELSIF TG_OP = 'DELETE' THEN
            IF me IS NOT NULL AND OLD.status <> 'running' THEN RETURN OLD; END IF;
        ELSIF NEW.owner_id = OLD.owner_id AND NEW.id = OLD.id AND (OLD.owner_id = me OR (
            me IS NOT NULL AND OLD.status = 'running' AND NEW.status = 'interrupted'
            AND (SELECT ended_at FROM run_owners WHERE id = OLD.owner_id) IS NOT NULL))
        THEN RETURN NEW;
        END IF;
        PERFORM stepclock_refuse('run ' || OLD.id, OLD.owner_id);
    END $$;


--
-- Name: stepclock_guard_table(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.stepclock_guard_table() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO ''
    AS $$ DECLARE
        path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA), true);
        me bigint := stepclock_me();
    BEGIN
        IF TG_OP = 'TRUNCATE' OR me IS NULL THEN
            PERFORM stepclock_refuse('the table ' || TG_TABLE_NAME,
                (SELECT owner_id FROM runs ORDER BY status = 'running' DESC, id DESC LIMIT 1));
        END IF;
        RETURN NULL;
    END $$;


--
-- Name: stepclock_me(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.stepclock_me() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
        SELECT id FROM run_owners WHERE ended_at IS NULL AND token_hash =
            encode(sha256(convert_to(current_setting('stepclock.token', true), 'UTF8')), 'hex')
    $$;


--
-- Name: stepclock_refuse(text, bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.stepclock_refuse(what text, owner bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$ BEGIN
        RAISE EXCEPTION USING ERRCODE = 'insufficient_privilege',
            MESSAGE = what || ' may be written only by its owner, ' || coalesce(
                (SELECT 'stepclock on ' || host || ' (pid ' || pid || ', owner ' || id || ')'
                 FROM run_owners WHERE id = owner), 'a stepclock supervisor'),
            HINT = 'To end a live run, use: stepclock cancel RUN';
    END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: companies; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.companies (
    id bigint NOT NULL,
    job text NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    country text NOT NULL,
    listed boolean NOT NULL,
    source text,
    open_postings integer NOT NULL,
    failure_streak integer NOT NULL,
    last_outcome text,
    last_detail text,
    last_attempt timestamp with time zone,
    last_success timestamp with time zone,
    memory text
);


--
-- Name: companies_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.companies_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: companies_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.companies_id_seq OWNED BY public.companies.id;


--
-- Name: job_schedules; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_schedules (
    job text NOT NULL,
    paused boolean NOT NULL,
    cron text,
    cron_since timestamp with time zone
);


--
-- Name: run_items; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.run_items (
    run_id bigint NOT NULL,
    "position" integer NOT NULL,
    name text NOT NULL,
    outcome text,
    start double precision,
    seconds double precision NOT NULL,
    step text,
    detail text,
    stack text
);


--
-- Name: runs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.runs (
    id bigint NOT NULL,
    job text NOT NULL,
    kind text NOT NULL,
    status text NOT NULL,
    reason text,
    success boolean NOT NULL,
    counts json NOT NULL,
    options json NOT NULL,
    redo boolean NOT NULL,
    slot text,
    owner_id bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone
);


--
-- Name: panel_items; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.panel_items AS
 SELECT i.run_id,
    r.job,
    i."position",
    i.name,
    i.outcome,
    i.seconds,
    i.step,
    i.detail
   FROM (public.run_items i
     JOIN public.runs r ON ((r.id = i.run_id)));


--
-- Name: run_owners; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.run_owners (
    id bigint NOT NULL,
    host text NOT NULL,
    state_dir text NOT NULL,
    pid integer NOT NULL,
    ticks bigint NOT NULL,
    pid_space text NOT NULL,
    token_hash text NOT NULL,
    commits bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    lease_until timestamp with time zone NOT NULL,
    ended_at timestamp with time zone,
    snapshot text
);


--
-- Name: panel_runs; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.panel_runs AS
 SELECT runs.id,
    runs.job,
    runs.kind,
    runs.status,
    runs.reason,
    runs.counts,
    runs.started_at,
    runs.ended_at,
    ( SELECT o.host
           FROM public.run_owners o
          WHERE (o.id = runs.owner_id)) AS host,
    ( SELECT o.pid
           FROM public.run_owners o
          WHERE (o.id = runs.owner_id)) AS pid
   FROM public.runs;


--
-- Name: postings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.postings (
    id bigint NOT NULL,
    company_id bigint NOT NULL,
    key text NOT NULL,
    title text NOT NULL,
    url text NOT NULL,
    location text,
    remote boolean,
    department text,
    date text,
    first_seen timestamp with time zone NOT NULL,
    last_seen timestamp with time zone NOT NULL,
    closed_at timestamp with time zone,
    reopened_at timestamp with time zone,
    description text
);


--
-- Name: postings_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.postings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: postings_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.postings_id_seq OWNED BY public.postings.id;


--
-- Name: run_cancel_requests; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.run_cancel_requests (
    run_id bigint NOT NULL,
    reason text NOT NULL
);


--
-- Name: run_owners_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.run_owners_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: run_owners_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.run_owners_id_seq OWNED BY public.run_owners.id;


--
-- Name: run_steps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.run_steps (
    run_id bigint NOT NULL,
    "position" integer NOT NULL,
    number integer NOT NULL,
    name text NOT NULL,
    start double precision NOT NULL,
    seconds double precision NOT NULL,
    ok boolean NOT NULL
);


--
-- Name: runs_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: runs_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;


--
-- Name: stepclock_version_curation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stepclock_version_curation (
    version_num character varying(32) NOT NULL
);


--
-- Name: stepclock_version_scrapers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stepclock_version_scrapers (
    version_num character varying(32) NOT NULL
);


--
-- Name: stepclock_version_supervisor; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stepclock_version_supervisor (
    version_num character varying(32) NOT NULL
);


--
-- Name: terms; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.terms (
    id bigint NOT NULL,
    job text NOT NULL,
    key text NOT NULL,
    term text NOT NULL,
    language text,
    frequency bigint DEFAULT '0'::bigint NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    tries integer DEFAULT 0 NOT NULL,
    reason text,
    answer text,
    manual boolean DEFAULT false NOT NULL,
    model text,
    prompt_version text,
    run_id bigint,
    answered_at timestamp with time zone
);


--
-- Name: terms_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.terms_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: terms_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.terms_id_seq OWNED BY public.terms.id;


--
-- Name: companies id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.companies ALTER COLUMN id SET DEFAULT nextval('public.companies_id_seq'::regclass);


--
-- Name: postings id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.postings ALTER COLUMN id SET DEFAULT nextval('public.postings_id_seq'::regclass);


--
-- Name: run_owners id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_owners ALTER COLUMN id SET DEFAULT nextval('public.run_owners_id_seq'::regclass);


--
-- Name: runs id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);


--
-- Name: terms id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.terms ALTER COLUMN id SET DEFAULT nextval('public.terms_id_seq'::regclass);


--
-- Data for Name: companies; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.companies (id, job, name, url, country, listed, source, open_postings, failure_streak, last_outcome, last_detail, last_attempt, last_success, memory) FROM stdin;
1	germany	Acme	https://job-boards.greenhouse.io/acme	Germany	t	greenhouse:acme	4	0	ok	4 postings via greenhouse:acme	2026-12-25 20:01:05.702743+00	2026-12-25 20:01:05.702743+00	{"row": "a735e53f18af5f07", "validators": null, "trusted": "fa89521583bde950", "doubted": null, "page_size": 0}
4	germany	Gone	http://gone.example/careers	Germany	t	\N	0	3	failed	HTTP 404 from http://gone.example/careers	2026-12-25 20:01:05.721746+00	\N	{"row": "aa1af069d5ce09bd", "validators": null, "trusted": null, "doubted": null, "page_size": 0}
2	germany	Initech	https://jobs.lever.co/initech	DE	t	lever:initech	4	0	ok	4 postings via lever:initech	2026-12-25 20:01:05.756937+00	2026-12-25 20:01:05.756937+00	{"row": "146239738c2749f8", "validators": null, "trusted": "a3c0ffbcdf4c884b", "doubted": null, "page_size": 0}
3	germany	Globex	http://globex.example/careers	Germany	t	page	4	0	ok	4 postings via page	2026-12-25 20:01:05.774398+00	2026-12-25 20:01:05.774398+00	{"row": "9d89fc50e40d18c5", "validators": null, "trusted": "8e24eb50c1349dbb", "doubted": null, "page_size": 0}
\.


--
-- Data for Name: job_schedules; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_schedules (job, paused, cron, cron_since) FROM stdin;
broken	f	\N	\N
fabrics	f	\N	\N
food	f	\N	\N
germany	f	\N	\N
hang	f	\N	\N
hello	f	\N	\N
long	f	\N	\N
mine	f	\N	\N
often	t	\N	\N
yearly	f	0 0 29 2 *	2026-12-25 20:00:58.281465+00
\.


--
-- Data for Name: postings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.postings (id, company_id, key, title, url, location, remote, department, date, first_seen, last_seen, closed_at, reopened_at, description) FROM stdin;
8	2	0b7f5c1e-2d3a-4b5c-8d9e-000000004103	Sales Manager	https://jobs.lever.co/initech/0b7f5c1e-2d3a-4b5c-8d9e-000000004103	Berlin	f	Printers	2026-03-01	2026-12-25 20:01:03.55982+00	2026-12-25 20:01:05.756937+00	\N	\N	We mend printers.
9	2	0b7f5c1e-2d3a-4b5c-8d9e-000000004104	Data Analyst	https://jobs.lever.co/initech/0b7f5c1e-2d3a-4b5c-8d9e-000000004104	Berlin	f	Printers	2026-03-01	2026-12-25 20:01:03.55982+00	2026-12-25 20:01:05.756937+00	\N	2026-12-25 20:01:05.756937+00	We mend printers.
11	3	globex.example/jobs/4101-backend-engineer	Backend Engineer	http://globex.example/jobs/4101-backend-engineer?utm_source=x	Berlin	\N	\N	\N	2026-12-25 20:01:03.649127+00	2026-12-25 20:01:05.774398+00	\N	\N	\N
12	3	globex.example/jobs/4102-product-designer	Product Designer	http://globex.example/jobs/4102-product-designer?utm_source=x	Berlin	\N	\N	\N	2026-12-25 20:01:03.649127+00	2026-12-25 20:01:05.774398+00	\N	\N	\N
5	1	4105	Office Manager	https://job-boards.greenhouse.io/acme/jobs/4105	Remote	t	Boats	2026-03-01	2026-12-25 20:01:03.455495+00	2026-12-25 20:01:03.455495+00	2026-12-25 20:01:04.775797+00	\N	We build boats.
15	3	globex.example/jobs/4105-office-manager	Office Manager	http://globex.example/jobs/4105-office-manager?utm_source=x	Berlin	\N	\N	\N	2026-12-25 20:01:03.649127+00	2026-12-25 20:01:03.649127+00	2026-12-25 20:01:04.795641+00	\N	\N
10	2	0b7f5c1e-2d3a-4b5c-8d9e-000000004105	Office Manager	https://jobs.lever.co/initech/0b7f5c1e-2d3a-4b5c-8d9e-000000004105	Berlin	f	Printers	2026-03-01	2026-12-25 20:01:03.55982+00	2026-12-25 20:01:03.55982+00	2026-12-25 20:01:04.804399+00	\N	We mend printers.
1	1	4101	Backend Engineer	https://job-boards.greenhouse.io/acme/jobs/4101	Remote	t	Boats	2026-03-01	2026-12-25 20:01:03.455495+00	2026-12-25 20:01:05.702743+00	\N	\N	We build boats.
2	1	4102	Product Designer	https://job-boards.greenhouse.io/acme/jobs/4102	München	\N	Boats	2026-03-01	2026-12-25 20:01:03.455495+00	2026-12-25 20:01:05.702743+00	\N	\N	We build boats.
3	1	4103	Sales Manager	https://job-boards.greenhouse.io/acme/jobs/4103	Remote	t	Boats	2026-03-01	2026-12-25 20:01:03.455495+00	2026-12-25 20:01:05.702743+00	\N	\N	We build boats.
4	1	4104	Data Analyst	https://job-boards.greenhouse.io/acme/jobs/4104	München	\N	Boats	2026-03-01	2026-12-25 20:01:03.455495+00	2026-12-25 20:01:05.702743+00	\N	2026-12-25 20:01:05.702743+00	We build boats.
6	2	0b7f5c1e-2d3a-4b5c-8d9e-000000004101	Backend Engineer	https://jobs.lever.co/initech/0b7f5c1e-2d3a-4b5c-8d9e-000000004101	Berlin	f	Printers	2026-03-01	2026-12-25 20:01:03.55982+00	2026-12-25 20:01:05.756937+00	\N	\N	We mend printers.
7	2	0b7f5c1e-2d3a-4b5c-8d9e-000000004102	Product Designer	https://jobs.lever.co/initech/0b7f5c1e-2d3a-4b5c-8d9e-000000004102	Berlin	f	Printers	2026-03-01	2026-12-25 20:01:03.55982+00	2026-12-25 20:01:05.756937+00	\N	\N	We mend printers.
13	3	globex.example/jobs/4103-sales-manager	Sales Manager	http://globex.example/jobs/4103-sales-manager?utm_source=x	Berlin	\N	\N	\N	2026-12-25 20:01:03.649127+00	2026-12-25 20:01:05.774398+00	\N	\N	\N
14	3	globex.example/jobs/4104-data-analyst	Data Analyst	http://globex.example/jobs/4104-data-analyst?utm_source=x	Berlin	\N	\N	\N	2026-12-25 20:01:03.649127+00	2026-12-25 20:01:05.774398+00	\N	2026-12-25 20:01:05.774398+00	\N
\.


--
-- Data for Name: run_cancel_requests; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.run_cancel_requests (run_id, reason) FROM stdin;
\.


--
-- Data for Name: run_items; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.run_items (run_id, "position", name, outcome, start, seconds, step, detail, stack) FROM stdin;
1	1	true	ok	0.1713	0.0155	\N	\N	\N
2	1	echo	ok	0.1799	0.0119	\N	\N	\N
3	1	test	failed	0.0014	0.0074	command	test exited with status 1	\N
4	1	sleep	timed_out	0.0015	2.0589	command	step "command" timed out after 1999 ms (the run's clock ran out)	\N
5	1	Acme	ok	0.8755	0.0729	\N	5 postings via greenhouse:acme	\N
5	2	Initech	ok	1.0109	0.04	\N	5 postings via lever:initech	\N
5	4	Gone	failed	1.1014	0.0208	\N	HTTP 404 from http://gone.example/careers	\N
5	3	Globex	ok	1.1038	0.0304	\N	5 postings via page	\N
6	4	Gone	failed	0.3758	0.0428	\N	HTTP 404 from http://gone.example/careers	\N
6	1	Acme	ok	0.384	0.0891	\N	3 postings via greenhouse:acme	\N
6	3	Globex	ok	0.3855	0.1056	\N	3 postings via page	\N
6	2	Initech	ok	0.3786	0.1139	\N	3 postings via lever:initech	\N
7	1	Acme	ok	0.1542	0.0415	\N	4 postings via greenhouse:acme	\N
7	4	Gone	failed	0.1751	0.0394	\N	HTTP 404 from http://gone.example/careers	\N
7	2	Initech	ok	0.1764	0.0756	\N	4 postings via lever:initech	\N
7	3	Globex	ok	0.1718	0.0961	\N	4 postings via page	\N
8	1	products.csv	ok	0.0388	0.1342	\N	5 new terms for "food"; 2 labels hold 5 terms	\N
9	1	batch 1	ok	0.2286	0.0143	\N	2 closed	\N
10	1	batch 1	ok	0.009	0.0134	\N	5 closed	\N
11	1	sleep	skipped	0.0039	2.9833	command	stopped partway: cancelled by operator	\N
\.


--
-- Data for Name: run_owners; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.run_owners (id, host, state_dir, pid, ticks, pid_space, token_hash, commits, started_at, seen_at, lease_until, ended_at, snapshot) FROM stdin;
1	web-1	/srv/stepclock/state	20421	67477	2fb931d4-7ecb-4821-8af6-4f6454390b61/4026531836	0291ef83bf129e611567c993b14bf139c78358339eee0f88ef3c789167f414b7	8	2026-12-25 20:00:54.432589+00	2026-12-25 20:00:54.808268+00	2026-12-25 20:02:24.808268+00	2026-12-25 20:00:54.80581+00	{"host": "web-1", "pid": 20421, "identity": [20421, 67477], "service": false, "started_at": "2026-12-25T20:00:53Z", "at": 676.32630593, "time": 1798228854.4786847, "db_clock": 30.0, "grace": 0.25, "jobs": [{"name": "hello", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "broken", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "hang", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "long", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "often", "kind": "command", "schedule": "every 1s", "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": "2026-12-25T20:00:54Z", "due_in": 0.0}, {"name": "yearly", "kind": "command", "schedule": "cron 0 0 29 2 * Europe/Berlin", "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "germany", "kind": "scrape", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "mine", "kind": "mine", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "food", "kind": "curate", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "fabrics", "kind": "curate", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}], "live": [], "caps": {"children": {"used": 0, "reserved": 0, "limit": 4}, "browsers": {"used": 0, "reserved": 0, "limit": 2}, "processes": {"used": 0, "reserved": 0, "limit": 128}, "threads": {"used": 0, "reserved": 0, "limit": 1024}}, "orphans": 0, "held_back": null, "stuck": [], "notes": ["this supervisor was started by hand, and follows no schedule"], "totals": [], "hosts": []}
2	web-1	/srv/stepclock/state	20527	67674	2fb931d4-7ecb-4821-8af6-4f6454390b61/4026531836	350293d2bd864d39287bf360c8e4ab7f3609443db73c1f3be5211ec3e26a85b5	5	2026-12-25 20:00:56.659435+00	2026-12-25 20:00:56.866563+00	2026-12-25 20:02:26.866563+00	2026-12-25 20:00:56.865335+00	{"host": "web-1", "pid": 20527, "identity": [20527, 67674], "service": false, "started_at": "2026-12-25T20:00:56Z", "at": 678.576314048, "time": 1798228856.7287307, "db_clock": 30.0, "grace": 0.25, "jobs": [{"name": "hello", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "broken", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "hang", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "long", "kind": "command", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "often", "kind": "command", "schedule": "every 1s", "paused": false, "running": null, "last": {"id": 1, "job": "often", "status": "succeeded", "reason": null, "kind": "command", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:54Z", "ended_at": "2026-12-25T20:00:54Z", "seconds": 0.192, "host": "web-1", "pid": 20421}, "judged": {"id": 1, "job": "often", "status": "succeeded", "reason": null, "kind": "command", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:54Z", "ended_at": "2026-12-25T20:00:54Z", "seconds": 0.192, "host": "web-1", "pid": 20421}, "interruptions": 0, "last_success": "2026-12-25T20:00:54Z", "next_run": "2026-12-25T20:00:55Z", "due_in": -1.0}, {"name": "yearly", "kind": "command", "schedule": "cron 0 0 29 2 * Europe/Berlin", "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "germany", "kind": "scrape", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "mine", "kind": "mine", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "food", "kind": "curate", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "fabrics", "kind": "curate", "schedule": null, "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}], "live": [], "caps": {"children": {"used": 0, "reserved": 0, "limit": 4}, "browsers": {"used": 0, "reserved": 0, "limit": 2}, "processes": {"used": 0, "reserved": 0, "limit": 128}, "threads": {"used": 0, "reserved": 0, "limit": 1024}}, "orphans": 0, "held_back": null, "stuck": [], "notes": ["this supervisor was started by hand, and follows no schedule"], "totals": [], "hosts": []}
3	web-1	/srv/stepclock/state	21220	67875	2fb931d4-7ecb-4821-8af6-4f6454390b61/4026531836	26aa734bfb79a2a31b0102cde1ae5233b8db912c03b5fa78788743947ebcd9ba	62	2026-12-25 20:00:58.257311+00	2026-12-25 20:01:14.66884+00	2026-12-25 20:02:44.66884+00	2026-12-25 20:01:14.667387+00	{"host": "web-1", "pid": 21220, "identity": [21220, 67875], "service": true, "started_at": "2026-12-25T20:00:57Z", "at": 695.266421147, "time": 1798228873.418336, "db_clock": 30.0, "grace": 0.25, "jobs": [{"name": "hello", "kind": "command", "schedule": null, "paused": false, "running": null, "last": {"id": 2, "job": "hello", "status": "succeeded", "reason": null, "kind": "command", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:59Z", "ended_at": "2026-12-25T20:00:59Z", "seconds": 0.204, "host": "web-1", "pid": 21220}, "judged": {"id": 2, "job": "hello", "status": "succeeded", "reason": null, "kind": "command", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:59Z", "ended_at": "2026-12-25T20:00:59Z", "seconds": 0.204, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": "2026-12-25T20:00:59Z", "next_run": null, "due_in": null}, {"name": "broken", "kind": "command", "schedule": null, "paused": false, "running": null, "last": {"id": 3, "job": "broken", "status": "failed", "reason": "test exited with status 1", "kind": "command", "counts": {"failed": 1}, "success": false, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:59Z", "ended_at": "2026-12-25T20:00:59Z", "seconds": 0.023, "host": "web-1", "pid": 21220}, "judged": {"id": 3, "job": "broken", "status": "failed", "reason": "test exited with status 1", "kind": "command", "counts": {"failed": 1}, "success": false, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:59Z", "ended_at": "2026-12-25T20:00:59Z", "seconds": 0.023, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "hang", "kind": "command", "schedule": null, "paused": false, "running": null, "last": {"id": 4, "job": "hang", "status": "timed_out", "reason": "the run's clock of 2s ran out, with \\"sleep\\" in step \\"command\\"", "kind": "command", "counts": {"timed_out": 1}, "success": false, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:00Z", "ended_at": "2026-12-25T20:01:02Z", "seconds": 2.08, "host": "web-1", "pid": 21220}, "judged": {"id": 4, "job": "hang", "status": "timed_out", "reason": "the run's clock of 2s ran out, with \\"sleep\\" in step \\"command\\"", "kind": "command", "counts": {"timed_out": 1}, "success": false, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:00Z", "ended_at": "2026-12-25T20:01:02Z", "seconds": 2.08, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "long", "kind": "command", "schedule": null, "paused": false, "running": 11, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": null, "due_in": null}, {"name": "often", "kind": "command", "schedule": "every 1s", "paused": true, "running": null, "last": {"id": 1, "job": "often", "status": "succeeded", "reason": null, "kind": "command", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:54Z", "ended_at": "2026-12-25T20:00:54Z", "seconds": 0.192, "host": "web-1", "pid": 20421}, "judged": {"id": 1, "job": "often", "status": "succeeded", "reason": null, "kind": "command", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:00:54Z", "ended_at": "2026-12-25T20:00:54Z", "seconds": 0.192, "host": "web-1", "pid": 20421}, "interruptions": 0, "last_success": "2026-12-25T20:00:54Z", "next_run": null, "due_in": null}, {"name": "yearly", "kind": "command", "schedule": "cron 0 0 29 2 * Europe/Berlin", "paused": false, "running": null, "last": null, "judged": null, "interruptions": 0, "last_success": null, "next_run": "2028-02-28T22:59:59Z", "due_in": 37162726.6}, {"name": "germany", "kind": "scrape", "schedule": null, "paused": false, "running": null, "last": {"id": 7, "job": "germany", "status": "partial", "reason": "3 ok, 1 failed", "kind": "scrape", "counts": {"failed": 1, "ok": 3}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:05Z", "ended_at": "2026-12-25T20:01:05Z", "seconds": 0.31, "host": "web-1", "pid": 21220}, "judged": {"id": 7, "job": "germany", "status": "partial", "reason": "3 ok, 1 failed", "kind": "scrape", "counts": {"failed": 1, "ok": 3}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:05Z", "ended_at": "2026-12-25T20:01:05Z", "seconds": 0.31, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": "2026-12-25T20:01:05Z", "next_run": null, "due_in": null}, {"name": "mine", "kind": "mine", "schedule": null, "paused": false, "running": null, "last": {"id": 8, "job": "mine", "status": "succeeded", "reason": null, "kind": "mine", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:06Z", "ended_at": "2026-12-25T20:01:06Z", "seconds": 0.185, "host": "web-1", "pid": 21220}, "judged": {"id": 8, "job": "mine", "status": "succeeded", "reason": null, "kind": "mine", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:06Z", "ended_at": "2026-12-25T20:01:06Z", "seconds": 0.185, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": "2026-12-25T20:01:06Z", "next_run": null, "due_in": null}, {"name": "food", "kind": "curate", "schedule": null, "paused": false, "running": null, "last": {"id": 10, "job": "food", "status": "succeeded", "reason": null, "kind": "curate", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:08Z", "ended_at": "2026-12-25T20:01:08Z", "seconds": 0.032, "host": "web-1", "pid": 21220}, "judged": {"id": 10, "job": "food", "status": "succeeded", "reason": null, "kind": "curate", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:08Z", "ended_at": "2026-12-25T20:01:08Z", "seconds": 0.032, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": "2026-12-25T20:01:08Z", "next_run": null, "due_in": null}, {"name": "fabrics", "kind": "curate", "schedule": null, "paused": false, "running": null, "last": {"id": 9, "job": "fabrics", "status": "succeeded", "reason": null, "kind": "curate", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:07Z", "ended_at": "2026-12-25T20:01:07Z", "seconds": 0.271, "host": "web-1", "pid": 21220}, "judged": {"id": 9, "job": "fabrics", "status": "succeeded", "reason": null, "kind": "curate", "counts": {"ok": 1}, "success": true, "redo": false, "scheduled": false, "started_at": "2026-12-25T20:01:07Z", "ended_at": "2026-12-25T20:01:07Z", "seconds": 0.271, "host": "web-1", "pid": 21220}, "interruptions": 0, "last_success": "2026-12-25T20:01:07Z", "next_run": null, "due_in": null}], "live": [{"id": 11, "job": "long", "seconds": 2.2, "seconds_left": 2697.8, "done": 0, "ended": 0, "total": 1, "counts": {}, "note": "", "waiting": 0, "items": [{"name": "sleep", "step": "command", "seconds": 2.2, "seconds_left": 2697.8, "keeper": 21441}]}], "caps": {"children": {"used": 1, "reserved": 1, "limit": 4}, "browsers": {"used": 0, "reserved": 0, "limit": 2}, "processes": {"used": 1, "reserved": 32, "limit": 128}, "threads": {"used": 1, "reserved": 256, "limit": 1024}}, "orphans": 0, "held_back": null, "stuck": [], "notes": [], "totals": [["hello", "succeeded", 1], ["broken", "failed", 1], ["hang", "timed_out", 1], ["germany", "partial", 3], ["mine", "succeeded", 1], ["fabrics", "succeeded", 1], ["food", "succeeded", 1]], "hosts": []}
\.


--
-- Data for Name: run_steps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.run_steps (run_id, "position", number, name, start, seconds, ok) FROM stdin;
1	1	0	command	0.1713	0.0155	t
2	1	0	command	0.1799	0.0119	t
3	1	0	command	0.0014	0.0074	f
4	1	0	command	0.0015	2.0589	f
5	1	0	fetch	0.9051	0.0405	t
5	1	1	parse	0.9457	0.0005	t
5	1	2	http	0.8755	0.0729	t
5	2	0	fetch	1.0209	0.0285	t
5	2	1	parse	1.0494	0.0007	t
5	2	2	http	1.0109	0.04	t
5	4	0	robots	1.1055	0.012	t
5	4	1	fetch	1.1199	0.0018	f
5	4	2	http	1.1014	0.0208	t
5	3	0	robots	1.1089	0.0107	t
5	3	1	fetch	1.1197	0.0059	t
5	3	2	parse	1.1259	0.0073	t
5	3	3	http	1.1038	0.0304	t
6	4	0	robots	0.3807	0.0106	t
6	4	1	fetch	0.3914	0.0103	f
6	4	2	http	0.3758	0.0428	t
6	1	0	fetch	0.3948	0.0735	t
6	1	1	parse	0.471	0.0004	t
6	1	2	http	0.384	0.0891	t
6	3	0	robots	0.4128	0.0557	t
6	3	1	fetch	0.4685	0.0158	t
6	3	2	parse	0.4844	0.0023	t
6	3	3	http	0.3855	0.1056	t
6	2	0	fetch	0.3849	0.1044	t
6	2	1	parse	0.4907	0.0007	t
6	2	2	http	0.3786	0.1139	t
7	1	0	fetch	0.1579	0.0307	t
7	1	1	parse	0.1942	0.0005	t
7	1	2	http	0.1542	0.0415	t
7	4	0	robots	0.1814	0.0259	t
7	4	1	fetch	0.2073	0.0064	f
7	4	2	http	0.1751	0.0394	t
7	2	0	fetch	0.1848	0.0649	t
7	2	1	parse	0.2502	0.0008	t
7	2	2	http	0.1764	0.0756	t
7	3	0	robots	0.2186	0.0262	t
7	3	1	fetch	0.2449	0.0047	t
7	3	2	parse	0.2496	0.0077	t
7	3	3	http	0.1718	0.0961	t
8	1	0	mining	0.0388	0.1342	t
9	1	0	model	0.234	0.0034	t
9	1	1	batch	0.2286	0.0143	t
10	1	0	model	0.0155	0.0034	t
10	1	1	batch	0.009	0.0134	t
11	1	0	command	0.0039	2.9833	f
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.runs (id, job, kind, status, reason, success, counts, options, redo, slot, owner_id, started_at, ended_at) FROM stdin;
1	often	command	succeeded	\N	t	{"ok": 1}	{}	f	\N	1	2026-12-25 20:00:54.514971+00	2026-12-25 20:00:54.707219+00
2	hello	command	succeeded	\N	t	{"ok": 1}	{}	f	\N	3	2026-12-25 20:00:59.225022+00	2026-12-25 20:00:59.429502+00
3	broken	command	failed	test exited with status 1	f	{"failed": 1}	{}	f	\N	3	2026-12-25 20:00:59.719368+00	2026-12-25 20:00:59.742451+00
4	hang	command	timed_out	the run's clock of 2s ran out, with "sleep" in step "command"	f	{"timed_out": 1}	{}	f	\N	3	2026-12-25 20:01:00.170472+00	2026-12-25 20:01:02.25043+00
5	germany	scrape	partial	3 ok, 1 failed	t	{"failed": 1, "ok": 3}	{}	f	\N	3	2026-12-25 20:01:02.500282+00	2026-12-25 20:01:03.656052+00
6	germany	scrape	partial	3 ok, 1 failed	t	{"failed": 1, "ok": 3}	{}	f	\N	3	2026-12-25 20:01:04.296064+00	2026-12-25 20:01:04.875165+00
7	germany	scrape	partial	3 ok, 1 failed	t	{"failed": 1, "ok": 3}	{}	f	\N	3	2026-12-25 20:01:05.498207+00	2026-12-25 20:01:05.807914+00
8	mine	mine	succeeded	\N	t	{"ok": 1}	{}	f	\N	3	2026-12-25 20:01:06.194345+00	2026-12-25 20:01:06.379766+00
9	fabrics	curate	succeeded	\N	t	{"ok": 1}	{}	f	\N	3	2026-12-25 20:01:07.710663+00	2026-12-25 20:01:07.98172+00
10	food	curate	succeeded	\N	t	{"ok": 1}	{}	f	\N	3	2026-12-25 20:01:08.219144+00	2026-12-25 20:01:08.250958+00
11	long	command	cancelled	cancelled by operator	f	{"skipped": 1}	{}	f	\N	3	2026-12-25 20:01:11.17385+00	2026-12-25 20:01:14.164678+00
\.


--
-- Data for Name: stepclock_version_curation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stepclock_version_curation (version_num) FROM stdin;
0001
\.


--
-- Data for Name: stepclock_version_scrapers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stepclock_version_scrapers (version_num) FROM stdin;
0001
\.


--
-- Data for Name: stepclock_version_supervisor; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stepclock_version_supervisor (version_num) FROM stdin;
0001
\.


--
-- Data for Name: terms; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.terms (id, job, key, term, language, frequency, state, tries, reason, answer, manual, model, prompt_version, run_id, answered_at) FROM stdin;
6	fabrics	wool	wool	\N	0	closed	0	\N	{"origin": "animal"}	f	fabrics	1e6094621c11	9	2026-12-25 20:01:07.961125+00
7	fabrics	linen	linen	\N	0	closed	0	\N	{"origin": "plant"}	f	fabrics	1e6094621c11	9	2026-12-25 20:01:07.961125+00
1	food	wheat flour	wheat flour	en	1	closed	0	\N	{"canonical": "name of wheat flour", "allergens": [], "vegan": "maybe"}	f	food	de35fb85462c	10	2026-12-25 20:01:08.242697+00
3	food	salt	salt	en	1	closed	0	\N	{"canonical": "name of salt", "allergens": [], "vegan": "maybe"}	f	food	de35fb85462c	10	2026-12-25 20:01:08.242697+00
4	food	farine de blé	farine de blé	fr	1	closed	0	\N	{"canonical": "name of farine de blé", "allergens": [], "vegan": "maybe"}	f	food	de35fb85462c	10	2026-12-25 20:01:08.242697+00
5	food	sucre	sucre	fr	1	closed	0	\N	{"canonical": "name of sucre", "allergens": [], "vegan": "maybe"}	f	food	de35fb85462c	10	2026-12-25 20:01:08.242697+00
2	food	water	water	en	1	closed	0	\N	{"canonical": "water", "allergens": [], "vegan": "yes"}	t	\N	de35fb85462c	\N	2026-12-25 20:01:09.195505+00
9	food	honey	honey	\N	0	open	0	\N	\N	f	\N	\N	\N	\N
\.


--
-- Name: companies_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.companies_id_seq', 4, true);


--
-- Name: postings_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.postings_id_seq', 15, true);


--
-- Name: run_owners_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.run_owners_id_seq', 3, true);


--
-- Name: runs_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.runs_id_seq', 11, true);


--
-- Name: terms_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.terms_id_seq', 9, true);


--
-- Name: companies companies_job_name; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.companies
    ADD CONSTRAINT companies_job_name UNIQUE (job, name);


--
-- Name: companies companies_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.companies
    ADD CONSTRAINT companies_pkey PRIMARY KEY (id);


--
-- Name: job_schedules job_schedules_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.job_schedules
    ADD CONSTRAINT job_schedules_pkey PRIMARY KEY (job);


--
-- Name: postings postings_company_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.postings
    ADD CONSTRAINT postings_company_key UNIQUE (company_id, key);


--
-- Name: postings postings_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (id);


--
-- Name: run_cancel_requests run_cancel_requests_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_cancel_requests
    ADD CONSTRAINT run_cancel_requests_pkey PRIMARY KEY (run_id);


--
-- Name: run_items run_items_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_items
    ADD CONSTRAINT run_items_pkey PRIMARY KEY (run_id, "position");


--
-- Name: run_owners run_owners_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_owners
    ADD CONSTRAINT run_owners_pkey PRIMARY KEY (id);


--
-- Name: run_owners run_owners_token_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_owners
    ADD CONSTRAINT run_owners_token_hash_key UNIQUE (token_hash);


--
-- Name: run_steps run_steps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.run_steps
    ADD CONSTRAINT run_steps_pkey PRIMARY KEY (run_id, "position", number);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


--
-- Name: stepclock_version_curation stepclock_version_curation_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stepclock_version_curation
    ADD CONSTRAINT stepclock_version_curation_pkc PRIMARY KEY (version_num);


--
-- Name: stepclock_version_scrapers stepclock_version_scrapers_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stepclock_version_scrapers
    ADD CONSTRAINT stepclock_version_scrapers_pkc PRIMARY KEY (version_num);


--
-- Name: stepclock_version_supervisor stepclock_version_supervisor_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stepclock_version_supervisor
    ADD CONSTRAINT stepclock_version_supervisor_pkc PRIMARY KEY (version_num);


--
-- Name: terms terms_by_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.terms
    ADD CONSTRAINT terms_by_key UNIQUE (job, key);


--
-- Name: terms terms_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.terms
    ADD CONSTRAINT terms_pkey PRIMARY KEY (id);


--
-- Name: run_owners_ended; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX run_owners_ended ON public.run_owners USING btree (ended_at);


--
-- Name: runs_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_job ON public.runs USING btree (job, id);


--
-- Name: runs_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_owner ON public.runs USING btree (owner_id);


--
-- Name: runs_by_success; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX runs_by_success ON public.runs USING btree (job, success, id);


--
-- Name: runs_one_a_slot; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX runs_one_a_slot ON public.runs USING btree (job, slot);


--
-- Name: runs_one_live; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX runs_one_live ON public.runs USING btree (job) WHERE (status = 'running'::text);


--
-- Name: terms_in_turn; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX terms_in_turn ON public.terms USING btree (job, state, frequency DESC, id);


--
-- Name: run_owners guard; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER guard BEFORE DELETE OR UPDATE ON public.run_owners FOR EACH ROW EXECUTE FUNCTION public.stepclock_guard_owner();


--
-- Name: runs guard; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER guard BEFORE INSERT OR DELETE OR UPDATE ON public.runs FOR EACH ROW EXECUTE FUNCTION public.stepclock_guard_run();


--
-- Name: run_items guard_table; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER guard_table BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.run_items FOR EACH STATEMENT EXECUTE FUNCTION public.stepclock_guard_table();


--
-- Name: run_owners guard_table; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER guard_table BEFORE TRUNCATE ON public.run_owners FOR EACH STATEMENT EXECUTE FUNCTION public.stepclock_guard_table();


--
-- Name: run_steps guard_table; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER guard_table BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.run_steps FOR EACH STATEMENT EXECUTE FUNCTION public.stepclock_guard_table();


--
-- Name: runs guard_table; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER guard_table BEFORE TRUNCATE ON public.runs FOR EACH STATEMENT EXECUTE FUNCTION public.stepclock_guard_table();


--
-- Name: postings postings_company_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.postings
    ADD CONSTRAINT postings_company_id_fkey FOREIGN KEY (company_id) REFERENCES public.companies(id);


--
-- Name: runs runs_owner_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES public.run_owners(id);


--
-- PostgreSQL database dump complete
--

\unrestrict OZ4UuwvMJKZvItgGriRFhv5W54HjxP6opNvCi9vEYux4nGSoxtWrewN8ukg4bgR

