"use strict";
const PAGE_SIZE = 20;
const form = document.getElementById("filters");
const fields = form.elements;
const list = document.getElementById("records");
const records = Array.from(document.querySelectorAll("template"), (template) => ({
  content: template.content,
  text: template.content.querySelector(".note").textContent,
  errors: JSON.parse(template.dataset.errors),
}));
let chosen = records;
let first = 0;

// A search box cannot hold a line break, and a mention can.
const searchable = (text) => text.replace(/[\r\n]/g, "").toLowerCase();

function filter() {
  const [kind, answer, predicted] = ["kind", "answer", "predicted"].map((n) => fields[n].value);
  const wanted = searchable(fields.text.value);
  const holds = (text) => searchable(text).includes(wanted);
  const fits = ([itsKind, itsAnswer, itsPredicted, ...texts]) =>
    ["", "any", itsKind].includes(kind) &&
    ["", itsAnswer].includes(answer) &&
    ["", itsPredicted].includes(predicted) &&
    texts.some(holds);
  chosen = records.filter((record) =>
    kind || answer || predicted ? record.errors.some(fits) : holds(record.text),
  );
  show(0);
}

function show(start) {
  first = start;
  const page = chosen.slice(first, first + PAGE_SIZE);
  list.replaceChildren(...page.map((record) => record.content.cloneNode(true)));
  list.scrollTop = 0;
  fields.position.value = page.length
    ? `${first + 1}–${first + page.length} of ${chosen.length}`
    : "no such record";
  fields.previous.disabled = first === 0;
  fields.next.disabled = first + PAGE_SIZE >= chosen.length;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
fields.previous.addEventListener("click", () => show(first - PAGE_SIZE));
fields.next.addEventListener("click", () => show(first + PAGE_SIZE));
for (const button of document.querySelectorAll("td button")) {
  button.addEventListener("click", () => {
    for (const name of ["kind", "answer", "predicted", "text"]) {
      fields[name].value = button.dataset[name] ?? "";
    }
    filter();
    form.scrollIntoView();
  });
}
filter();
