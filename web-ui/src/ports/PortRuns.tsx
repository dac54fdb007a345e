import type { Api } from '../api/client';
import { countRuns, useLiveApplication } from '../api/live';
import { Link } from '../shell/navigation';
import { compact } from '../ui/format';
import { Notice, Prose } from '../ui/Notice';
import { Health } from '../ui/Status';

interface Props {
  application: string;
  name: string;
}

export const useLivePort = ({ application, name }: Props) =>
  useLiveApplication(application)?.ports.find((one) => one.name === name);

/** A port's counts, each a link to its runs. */
export function PortRuns(props: Props) {
  const live = useLivePort(props);
  const runs = (label: string, tone: string, ...statuses: Api['Status'][]) => {
    const count = countRuns(live ? [live] : [], ...statuses);
    return (
      (count > 0 || label === 'done') && (
        <Link
          className="pill"
          data-tone={tone}
          to="/tracking"
          search={{ app: props.application, port: props.name, status: statuses.join() }}
        >
          {compact(count)} {label}
        </Link>
      )
    );
  };
  return (
    <>
      {runs('done', 'plain', 'completed')}
      {runs('waiting', 'info', 'waiting', 'running')}
      {runs('held', 'bad', 'error', 'suspended')}
    </>
  );
}

export function PortBadges(props: Props) {
  const live = useLivePort(props);
  return (
    live && (
      <>
        <Health port={live} />
        <PortRuns {...props} />
      </>
    )
  );
}

export function PortTrouble(props: Props) {
  const trouble = useLivePort(props)?.trouble;
  return (
    trouble && (
      <Notice tone="warn">
        <strong>The adapter is failing.</strong> <Prose text={trouble} />
      </Notice>
    )
  );
}
