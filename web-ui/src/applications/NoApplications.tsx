import { Boxes } from 'lucide-react';
import { Empty } from '../ui/Empty';
import { AddApplication, useMayAddApplications } from './AddApplication';

export function NoApplications() {
  if (!useMayAddApplications())
    return (
      <Empty
        icon={Boxes}
        title="There is no Application that you may see"
        text="An administrator can give you a role in one."
      />
    );
  return (
    <Empty
      icon={Boxes}
      title="Start with an Application"
      text="It holds the ports, Message Types and maps of one integration, and has a bus of its own."
    >
      <AddApplication />
    </Empty>
  );
}
