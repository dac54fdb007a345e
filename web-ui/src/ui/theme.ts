import { createTheme, type CSSVariablesResolver } from '@mantine/core';

/** The content security policy admits only the styles that carry it. */
export const nonce = document.querySelector<HTMLMetaElement>('meta[property=csp-nonce]')?.nonce ?? '';

export const theme = createTheme({
  fontFamily: '"Inter Variable", system-ui, sans-serif',
  fontFamilyMonospace: '"JetBrains Mono Variable", ui-monospace, monospace',
  fontSizes: { xs: '12px', sm: '13px', md: '13px', lg: '15px', xl: '18px' },
  defaultRadius: 6,
  primaryColor: 'blue',
  primaryShade: 7,
  cursorType: 'pointer',
  respectReducedMotion: true,
  colors: {
    blue: [
      '#edf3fe',
      '#dbe7fc',
      '#b7cff8',
      '#8fb5f5',
      '#6ea1f2',
      '#4b88ea',
      '#2f73e0',
      '#1f62d0',
      '#1a53b1',
      '#16448f',
    ],
    red: ['#fef0f0', '#fddcdc', '#fab9b9', '#f79292', '#f27171', '#e85252', '#d93a3a', '#c22a2a', '#a52222', '#861d1d'],
    dark: [
      '#e4e7ec',
      '#c3c8d1',
      '#9ba3b0',
      '#6b7380',
      '#343a45',
      '#262b34',
      '#1b1f26',
      '#15181e',
      '#0f1116',
      '#0a0c0f',
    ],
  },
  components: {
    Button: { defaultProps: { size: 'compact-md', h: 32, px: 12, fw: 550 } },
    ActionIcon: { defaultProps: { variant: 'subtle', color: 'gray', size: 32 } },
    InputWrapper: { defaultProps: { inputWrapperOrder: ['label', 'input', 'error', 'description'] } },
    Select: { defaultProps: { allowDeselect: false, checkIconPosition: 'right', comboboxProps: { shadow: 'md' } } },
    Menu: { defaultProps: { shadow: 'md', withInitialFocusPlaceholder: false } },
    Modal: {
      defaultProps: {
        radius: 10,
        closeButtonProps: { 'aria-label': 'Close' },
        overlayProps: { backgroundOpacity: 0.4, color: '#0a0c0f' },
        yOffset: '8dvh',
      },
    },
    Notification: { defaultProps: { withBorder: true, closeButtonProps: { 'aria-label': 'Dismiss' } } },
    Switch: { defaultProps: { withThumbIndicator: false } },
    SegmentedControl: { defaultProps: { size: 'xs', withItemsBorders: false } },
  },
});

const readable = {
  '--mantine-color-text': 'var(--text)',
  '--mantine-color-dimmed': 'var(--dim)',
  '--mantine-color-placeholder': 'var(--faint)',
  '--mantine-color-error': 'var(--bad)',
};

export const colours: CSSVariablesResolver = () => ({ variables: {}, light: readable, dark: readable });
