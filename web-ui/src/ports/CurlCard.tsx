import { useCatalogue } from '../api/applications';
import { same } from '../document/json';
import type { Port } from '../document/types';
import { useForm } from '../forms/form';
import { useKeptSample } from '../trials/useSample';
import { CopyLine } from '../ui/CopyLine';
import { Card } from '../ui/Page';
import { curlLine } from './curl';

export function CurlCard() {
  const form = useForm();
  const port = form.get([]) as Port;
  const sample = useKeptSample(form.document.application, port.adapter_message_type);
  // A server that listens on every address does not know its own name.
  const origin = useCatalogue().http_url.replace(/\/\/(0\.0\.0\.0|\[::\])/, `//${location.hostname}`);
  const line = port.type === 'receive' && port.adapter?.use === 'http' && curlLine(form.document, port, origin, sample);
  if (!line) return null;
  return (
    <Card
      title="Call this port"
      actions={!same(form.saved(['adapter']), port.adapter) && <span className="dim small">once it is saved</span>}
    >
      <CopyLine what="the curl line" text={line} />
    </Card>
  );
}
