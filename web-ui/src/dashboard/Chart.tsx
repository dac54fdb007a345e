import { Group } from '@mantine/core';
import { useElementSize, useViewportSize } from '@mantine/hooks';
import { useState } from 'react';
import { clock } from '../ui/format';
import type { Tone } from '../ui/Notice';

interface Props {
  title: string;
  times: string[];
  series: { name: string; tone: Tone; values: (number | null)[] }[];
  format: (value: number) => string;
  /** The top of the scale while nothing is higher. */
  least: number;
}

const LEFT = 46;
const BOTTOM = 20;

/** Lines over time. The legend gives the latest values, or those under the pointer. */
export function Chart({ title, times, series, format, least }: Props) {
  const { ref, width } = useElementSize();
  const height = useViewportSize().height > 950 ? 190 : 124;
  const [pointed, setPointed] = useState<number>();
  const last = times.length - 1;
  const top = roundedUp(Math.max(least, ...series.flatMap(({ values }) => values.map((value) => value ?? 0))));
  const x = (at: number) => LEFT + (at / Math.max(1, last)) * Math.max(0, width - LEFT);
  const y = (value: number) => 6 + (1 - value / top) * (height - BOTTOM - 6);
  // A value with a gap on both sides is drawn as a dot.
  const line = (values: (number | null)[]) =>
    values
      .map((value, at) =>
        value === null ? '' : typeof values[at - 1] === 'number' ? `L${x(at)},${y(value)}` : `M${x(at)},${y(value)}h0`,
      )
      .join('');
  const reading = (values: (number | null)[]) =>
    (pointed === undefined ? values.findLast((value) => value !== null) : values[pointed]) ?? undefined;
  const moment = times[pointed ?? -1];
  return (
    <section className="card chart" aria-label={title}>
      <Group justify="space-between">
        <h2>{title}</h2>
        <span className="dim small">{moment && clock(moment)}</span>
      </Group>
      <Group gap={12} className="small">
        {series.map(({ name, tone, values }) => {
          const value = reading(values);
          return (
            <span key={name} data-tone={tone}>
              <span className="key" />
              <span className="dim">{name}</span> {value === undefined ? '–' : format(value)}
            </span>
          );
        })}
      </Group>
      <div ref={ref}>
        <svg
          width="100%"
          height={height}
          role="img"
          aria-label={`${title} over time, on a scale to ${format(top)}`}
          onPointerLeave={() => setPointed(undefined)}
          onPointerMove={({ clientX, currentTarget }) =>
            setPointed(
              Math.max(
                0,
                Math.min(
                  last,
                  Math.round(((clientX - currentTarget.getBoundingClientRect().left - LEFT) / (width - LEFT)) * last),
                ),
              ),
            )
          }
        >
          {[0, top / 2, top].map((value) => (
            <g key={value}>
              <line className="rule" x1={LEFT} x2={x(last)} y1={y(value)} y2={y(value)} />
              <text x={LEFT - 8} y={y(value) + 4} textAnchor="end">
                {value ? format(value) : 0}
              </text>
            </g>
          ))}
          {(['start', 'middle', 'end'] as const).map((anchor, at) => {
            const time = times[Math.round((at * last) / 2)];
            return (
              <text key={anchor} x={x((at * last) / 2)} y={height - 3} textAnchor={anchor}>
                {time && clock(time).slice(0, 5)}
              </text>
            );
          })}
          {series.map(({ name, tone, values }) => (
            <g key={name} data-tone={tone}>
              {last > 0 && !values.includes(null) && <path className="area" d={`${line(values)}V${y(0)}H${LEFT}Z`} />}
              <path className="line" d={line(values)} />
            </g>
          ))}
          {pointed !== undefined && <line className="pointer" x1={x(pointed)} x2={x(pointed)} y1={y(top)} y2={y(0)} />}
        </svg>
      </div>
    </section>
  );
}

function roundedUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}
