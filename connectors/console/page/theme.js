// Light or dark: as the system is, until the user chooses.
import { byId } from './dom.js'

const ITEM = 'rowbridge.theme'

export function offerThemes() {
  const button = byId('theme')
  const system = matchMedia('(prefers-color-scheme: dark)')
  const isDark = () => (localStorage.getItem(ITEM) ?? (system.matches ? 'dark' : 'light')) === 'dark'
  const apply = () => {
    document.documentElement.style.colorScheme = isDark() ? 'dark' : 'light'
    button.textContent = isDark() ? 'Light' : 'Dark'
  }
  button.onclick = () => {
    if (isDark() !== system.matches) localStorage.removeItem(ITEM)
    else localStorage.setItem(ITEM, isDark() ? 'light' : 'dark')
    apply()
  }
  system.onchange = apply
  apply()
}
