import { useLocation } from '@tanstack/react-router';
import { countRuns, useLivePorts } from '../api/live';
import { compact } from '../ui/format';
import { Link } from './navigation';
import { usePlaces } from './places';

export function Sidebar() {
  const current = `/${useLocation().pathname.split('/')[1]}`;
  const held = countRuns(useLivePorts() ?? [], 'error', 'suspended');
  return (
    <nav className="sidebar" aria-label="Pages">
      {Object.entries(usePlaces()).map(([heading, places]) => (
        <div key={heading} role="group" aria-label={heading}>
          <div className="eyebrow">{heading}</div>
          {places.map(({ to, label, icon: Icon }) => (
            <Link key={to} to={to} aria-current={to === current ? 'page' : undefined}>
              <Icon size={15} />
              {label}
              {to === '/tracking' && held > 0 && (
                <span className="pill" data-tone="bad">
                  {compact(held)} held
                </span>
              )}
            </Link>
          ))}
        </div>
      ))}
    </nav>
  );
}
