// The page of a comparison, in place of summary.js and the sections that it draws. It has the queue alone, and its
// data does not say which model gave which answer.

const sectionRenderers = [];

function setUpSections() {
  document.querySelector("h1").firstChild.textContent = "Model comparison ";
  for (const node of document.querySelectorAll(".audit-only")) node.hidden = true;
  byId("finish-title").textContent = "Compare again, with these reviews";
  byId("finish-scope").textContent = "The table gets the labels that you chose, and no others change.";
}
