// Each item carries its precomputed ranking scores as data attributes, so a tab only sorts by one.
for (const tabList of document.querySelectorAll(".forum .tabs")) {
  tabList.onclick = ({ target }) => {
    const ranking = target.dataset.order;
    if (!ranking) return;
    for (const tab of tabList.children) tab.setAttribute("aria-pressed", tab === target);
    const isPinned = (item) => item.classList.contains("pinned");
    const compareItems = (a, b) => isPinned(b) - isPinned(a) || b.dataset[ranking] - a.dataset[ranking];
    for (const list of tabList.parentElement.querySelectorAll(".sortable")) {
      list.append(...[...list.children].sort(compareItems));
    }
  };
}
