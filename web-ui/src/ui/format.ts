const LOCALE = 'en-US';
const short = new Intl.NumberFormat(LOCALE, { notation: 'compact', maximumFractionDigits: 1 });

export const whole = (count: number) => count.toLocaleString(LOCALE);
export const compact = (count: number) => short.format(count);
export const counted = (count: number, noun: string) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
export const clock = (time: string) => new Date(time).toLocaleTimeString(LOCALE, { hourCycle: 'h23' });

/** In the browser's time zone, with the date only if it is not today. */
export function moment(time: string): string {
  const [then, now] = [new Date(time), new Date()];
  if (then.toDateString() === now.toDateString()) return clock(time);
  const year = then.getFullYear() === now.getFullYear() ? undefined : 'numeric';
  return `${then.toLocaleDateString(LOCALE, { year, month: 'short', day: 'numeric' })}, ${clock(time)}`;
}

export function duration(seconds: number): string {
  const units = [
    [86_400, 'd'],
    [3600, 'h'],
    [60, 'min'],
    [1, 's'],
  ] as const;
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [0.001, 'ms'];
  const amount = seconds / size;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${unit}`;
}
