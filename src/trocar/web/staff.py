"""What the staff's pages share: a menu that fits the role."""

from fastapi import Request, Response

from trocar.study import disputes
from trocar.study.schema.people import Role
from trocar.web.pages import render


def render_staff(request: Request, template: str, **values: object) -> Response:
    waiting = disputes.count(request.app.state.study)
    menu = {"/expert": "Frames", "/expert/disputes": f"Disputed ({waiting:,})"}
    if is_owner := request.state.role is Role.OWNER:
        menu |= {"/owner": "Progress", "/owner/workers": "Workers"}
    here = max((url for url in menu if request.url.path.startswith(url)), key=len)
    return render(request, template, 200, menu=menu, here=here, is_owner=is_owner, **values)
