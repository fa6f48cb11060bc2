// The script of the sites in json_sites.py. A shape's `load` takes what its last call gave as
// `next`, and gives rows of [link, title, city]. With `pages` it has a pager, and else "Load more".
const get = async (url, options) => (await fetch(url, options)).json();
const post = (url, body) =>
  get(url, {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});
const xhr = (method, url, body) => new Promise(resolve => {
  const request = new XMLHttpRequest();
  request.open(method, url);
  request.setRequestHeader("X-Requested-With", "XMLHttpRequest");
  request.onload = () => resolve(JSON.parse(request.responseText));
  request.send(body);
});

const shapes = {
  async array() {
    return {rows: (await get("/jobs.json")).map(job => [job.url, job.title, job.location])};
  },
  async envelope() {
    const {data, meta} = await get("/api/v2/vacancies?lang=en&status=published");
    const row = ({id, attributes}) => [`/vacancies/${id}`, attributes.name, attributes.office.city];
    return {rows: data.vacancies.map(row), total: meta.total};
  },
  async grouped() {
    const jobs = (await get("/api/departments?include=openings")).departments.flatMap(d => d.openings);
    return {rows: jobs.map(job => [`/careers/${job.slug}`, job.title, job.location])};
  },
  async graphql() {
    const ask = (operationName, fields) =>
      post("/graphql", {operationName, variables: {}, query: `query ${operationName} { ${fields} }`});
    const [, {data}] = await Promise.all([
      ask("Company", "company { name offices { name } }"),
      ask("Board", "board { postings { id title department location __typename } }"),
    ]);
    return {rows: data.board.postings.map(job => [`/jobs/${job.id}`, job.title, job.location])};
  },
  async search(from = 0) {
    const {hits} = await post("/api/search", {query: "", filters: {}, sort: "newest", from, size: 10});
    const row = ({_id, _source: job}) => [`/jobs/${_id}/${job.slug}`, job.title, job.location];
    const total = hits.total.value;
    return {rows: hits.hits.map(row), total, next: from + 10 < total && from + 10};
  },
  async relay(after = null) {
    const query = `query Jobs($first: Int!, $after: String) { jobs(first: $first, after: $after) {
      edges { cursor node { id slug title department location } } pageInfo { hasNextPage endCursor } } }`;
    const {data} = await post("/graphql", {operationName: "Jobs", variables: {first: 10, after}, query});
    const {edges, pageInfo} = data.jobs;
    const row = ({node}) => [`/positions/${node.slug}`, node.title, node.location];
    return {rows: edges.map(row), next: pageInfo.hasNextPage && pageInfo.endCursor};
  },
  async numbered(page = 1) {
    const {data, last_page, total} = await get(`/api/jobs?page=${page}&per_page=10`);
    const row = job => [`/careers/job?id=${job.id}`, job.title, job.location];
    return {rows: data.map(row), total, page, pages: last_page};
  },
  async offset(offset = 0) {
    const {count, results} = await xhr("GET", `/api/openings/?limit=10&offset=${offset}&_=${Date.now()}`);
    const row = job => [job.path, job.title, job.location];
    return {rows: results.map(row), total: count, next: offset + 10 < count && offset + 10};
  },
  async cursor(cursor) {
    const {items, next_cursor} = await get("/v1/postings" + (cursor ? `?${new URLSearchParams({cursor})}` : ""));
    return {rows: items.map(job => [`/jobs/${job.id}`, job.title, job.location]), next: next_cursor};
  },
  async form(paged = 1) {
    const form = new URLSearchParams({action: "get_jobs", keyword: "", paged});
    const {data} = await xhr("POST", "/wp-admin/admin-ajax.php", form);
    const row = job => [job.permalink, job.post_title, job.city];
    return {rows: data.posts.map(row), page: paged, pages: data.max_num_pages};
  },
};

async function start(load) {
  const app = document.getElementById("app"), texts = get("/i18n/en.json");
  let cards = "";
  async function show(position) {
    const [{heading}, {rows, total, next, page, pages}] = await Promise.all([texts, load(position)]);
    const card = ([link, title, city]) =>
      `<li class="job"><a href="${link}">${title}</a> <span class="location">${city}</span></li>`;
    cards = (pages ? "" : cards) + rows.map(card).join("");
    const count = total ? `<p>${total} jobs</p>` : "";
    app.innerHTML = `<h1>${heading}</h1>${count}<ul>${cards}</ul><nav></nav>`;
    const button = (text, to, more) => app.querySelector("nav").append(
      Object.assign(document.createElement("button"), {textContent: text, onclick: () => show(to)}, more));
    for (let n = 1; n <= pages; n++) button(n, n, {ariaCurrent: n === page ? "page" : null});
    if (pages) button("Next", page + 1, {className: "next", disabled: page === pages});
    if (next) button("Load more", next, {className: "next"});
  }
  await show();
}
