import { Button } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { api, cache, data, Refusal } from '../api/client';
import { useMay } from '../api/session';
import { CodeEditor } from '../code/CodeEditor';
import { guessLanguage } from '../code/pretty';
import { useForm } from '../forms/form';
import { atItsField, placeInForm, REQUIRED } from '../forms/problems';
import { bodyQuery } from '../tracking/body';
import { Failure, Notice, Prose } from '../ui/Notice';

export function SampleInput({
  value,
  onChange,
  placeholder = 'Paste a message here',
}: {
  value: string;
  onChange: (text: string) => void;
  placeholder?: string;
}) {
  return (
    <CodeEditor
      label="Sample message"
      value={value}
      onChange={onChange}
      language={guessLanguage(value)}
      lines={4}
      maxHeight="200px"
      placeholder={placeholder}
    />
  );
}

/** Takes the sample from Tracking. */
export function LatestButton({
  application,
  messageType,
  onFound,
}: {
  application: string;
  messageType?: string;
  onFound: (text: string) => void;
}) {
  const latest = useMutation({
    mutationFn: () => latestBody(application, messageType),
    onSuccess: onFound,
    meta: { changesNothing: true },
  });
  return (
    useMay()('bodies', application) &&
    messageType && (
      <Button variant="default" h={26} px={8} fz="xs" loading={latest.isPending} onClick={() => latest.mutate()}>
        Use the latest
      </Button>
    )
  );
}

async function latestBody(application: string, message_type?: string): Promise<string> {
  const { items } = await data(api.GET('/api/v1/runs', { params: { query: { application, message_type, limit: 5 } } }));
  for (const { id } of items) {
    const run = await data(api.GET('/api/v1/runs/{run}', { params: { path: { run: id } } }));
    const step = run.steps.findIndex((one) => one.has_body && one.message_type === message_type);
    const body = step < 0 ? null : await cache.fetchQuery(bodyQuery(run, step));
    if (body && !body.cut && !body.binary) return body.text;
  }
  throw new Error(`Tracking has no recent ${message_type} whose body was kept as text of up to 1 MiB.`);
}

/** A draft that is not finished is no failure. */
export function NotYet({ error }: { error: Error }) {
  const { name } = useForm();
  const problem = error instanceof Refusal && error.problems[0] && atItsField(error.problems[0]);
  if (!problem) return <Failure error={error} />;
  const place = placeInForm(problem, name);
  return (
    <Notice tone="plain">
      {problem.message === REQUIRED ? (
        `It runs once ${place} is filled in.`
      ) : (
        <>
          It runs once the form is valid. {place && `${place}: `}
          <Prose text={problem.message} />
        </>
      )}
    </Notice>
  );
}
