export function PortTrial() {
  return null;
}
