// Starting the page. report.py joins all the scripts into one module, with this one last.

decisions.load();
setUpSummary();
setUpQueue();
setUpConfusion();
setUpSuspects();
setUpExport();
byId("loading").remove();
document.querySelector("main").hidden = false;
