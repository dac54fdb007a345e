export function MapTrial() {
  return null;
}
