// The reader's time zone and theme, kept in cookies so that the server draws pages with them.

function remember(name, value) {
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
}

remember("dibs_zone", Intl.DateTimeFormat().resolvedOptions().timeZone);

document.addEventListener("click", (event) => {
  const theme = event.target.closest("[data-set-theme]")?.dataset.setTheme;
  if (theme === undefined) return;
  document.documentElement.dataset.theme = theme;
  remember("dibs_theme", theme);
});
