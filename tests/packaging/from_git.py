"""ingot from a git URL: ./dev test tests/packaging/from_git.py

Each test installs the libraries and builds the translator from the last commit, which takes too long for any suite.
"""

from outside import ONLINE, assert_classifies_digits, configure, make, write_project
from support import DIGITS, ROOT, execute
from test_packages import check_installed_package


def test_pip_install_from_git(tmp_path):
    check_installed_package(f"git+{ROOT.as_uri()}", tmp_path)


def test_fetch_content_from_git(tmp_path):
    commit = execute("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    project = write_project(
        tmp_path / "project",
        f"""include(FetchContent)
        FetchContent_Declare(ingot GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})
        FetchContent_MakeAvailable(ingot)
        ingot_add_model(digits MODEL "{DIGITS}/digits.onnx")
        add_executable(app "{DIGITS}/main.cpp")
        target_link_libraries(app PRIVATE digits)""",
    )
    configure(project, env=ONLINE)
    make(project, env=ONLINE)
    assert_classifies_digits(project / "build" / "app")
