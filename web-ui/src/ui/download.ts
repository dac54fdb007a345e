export function download(name: string, yaml: string) {
  const href = URL.createObjectURL(new Blob([yaml], { type: 'application/yaml' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
