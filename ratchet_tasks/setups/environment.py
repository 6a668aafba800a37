"""The part of the environment that a setup's result, or a reused pass, depends on."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from ratchet_tasks.system.text import whole_paths
from ratchet_tasks.workspace.host import Host

# The shell sets these for itself.
SHELL_VARIABLES = frozenset({"PWD", "OLDPWD", "SHLVL", "_"})
_OF_THE_TERMINAL = """
    TERM TERM_PROGRAM* TERM_SESSION_ID TERMINFO* COLORTERM COLORFGBG COLUMNS LINES LS_COLORS LSCOLORS PS1
    PROMPT_COMMAND HISTFILE HISTSIZE TMUX TMUX_* STY WINDOW WINDOWID ZELLIJ* ITERM_* KITTY_* WEZTERM_*
    ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION WT_SESSION WT_PROFILE_ID VSCODE_* STARSHIP_*
    ATUIN_* DIRENV_* GPG_TTY EDITOR VISUAL PAGER GIT_EDITOR GIT_PAGER GIT_ASKPASS GIT_EXEC_PATH
    GIT_AUTHOR_DATE CLAUDECODE CLAUDE_CODE_* CLAUDE_PROJECT_DIR CODEX_THREAD_ID CURSOR_TRACE_ID GEMINI_CLI
    GEMINI_SESSION_ID TERMINAL_EMULATOR P9K_* _P9K_* __MISE_* WARP_* PRE_COMMIT
"""
_OF_THE_LOGIN = """
    SSH_* DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_* XDG_SESSION_* XDG_RUNTIME_DIR XDG_SEAT XDG_VTNR
    SESSION_MANAGER SECURITYSESSIONID XPC_* __CF* LaunchInstanceID WSL_INTEROP INVOCATION_ID JOURNAL_STREAM
    SYSTEMD_EXEC_PID MOTD_SHOWN HOSTNAME TMPDIR TMP TEMP RATCHET_*
"""
_OF_ONE_CI_JOB = """
    GITHUB_* RUNNER_* ACTIONS_* ImageVersion CI_* GITLAB_* BUILDKITE_* CIRCLE_* TRAVIS_* BITBUCKET_*
    BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL BUILD_DISPLAY_NAME JOB_NAME JOB_URL JENKINS_* EXECUTOR_NUMBER
    NODE_NAME GIT_COMMIT GIT_BRANCH GIT_PREVIOUS_* BRANCH_NAME
"""
_IGNORED = (_OF_THE_TERMINAL + _OF_THE_LOGIN + _OF_ONE_CI_JOB).split()
_IGNORED_NAMES = SHELL_VARIABLES.union(_IGNORED)
_IGNORED_PREFIXES = tuple(name[:-1] for name in _IGNORED if name.endswith("*"))


def lasting_variables(env: Mapping[str, str], host: Host) -> dict[str, str]:
    """Those that mean the same in the next terminal or CI job. The project's path is left out of each."""
    project = whole_paths(host.live_paths)
    return {
        name: project.sub("<project>", value)
        for name, value in env.items()
        if name not in _IGNORED_NAMES
        and not name.startswith(_IGNORED_PREFIXES)
        and not any(fnmatchcase(name, pattern) for pattern in host.ignore_env)
    }
