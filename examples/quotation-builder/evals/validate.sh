# 작업 폴더의 견적서를 스킬의 검증기에 넣는다.
exec python3 "$(dirname "$0")/../scripts/validate_quote.py" 견적서_*.xlsx
